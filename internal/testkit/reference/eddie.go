package reference

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

var eddieSchemas = map[string]string{
	"/agnostic/connection-status-messages":   "agnostic/connection-status-message.json",
	"/agnostic/raw-data-messages":            "agnostic/raw-data-message.json",
	"/cim_0_82/permission-md":                "v0_82/permission.xsd",
	"/cim_0_82/validated-historical-data-md": "v0_82/validated-historical-data.xsd",
	"/cim_1_04/validated-historical-data-md": "v1_04/vhd/validated-historical-data.xsd",
	"/cim_0_82/accounting-point-data-md":     "v0_82/accounting-point.xsd",
}

// ValidateEDDIE checks the documents of one path of EDDIE's REST connector against its schema: CIM documents in
// their XML form, and agnostic messages in their JSON form, as their XML has no schema and need only be well-formed.
func ValidateEDDIE(t testing.TB, path string, asJSON, asXML [][]byte) {
	t.Helper()
	require.NotEmpty(t, asXML, path)
	require.Len(t, asJSON, len(asXML), path)
	schema, args := Path(t, "eddie/xsd/"+eddieSchemas[path]), []string{"--noout", "--nonet"}
	if strings.HasSuffix(schema, ".xsd") {
		args = append(args, "--schema", schema)
	} else {
		validateJSON(t, schema, asJSON)
	}
	if _, err := exec.LookPath("xmllint"); err != nil {
		Missing(t, "xmllint is not installed")
	}
	dir := t.TempDir()
	for i, document := range asXML {
		name := filepath.Join(dir, strconv.Itoa(i)+".xml")
		require.NoError(t, os.WriteFile(name, document, 0o600))
		args = append(args, name)
	}
	out, err := exec.CommandContext(t.Context(), "xmllint", args...).CombinedOutput()
	require.NoError(t, err, "%s: %.4000s", path, out)
}

func validateJSON(t testing.TB, path string, documents [][]byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	shared, err := jsonschema.UnmarshalJSON(bytes.NewReader(Read(t, "eddie/xsd/agnostic/shared.json")))
	require.NoError(t, err)
	require.NoError(t, compiler.AddResource("https://eddie.energy/agnostic/shared.json", shared))
	schema, err := compiler.Compile(path)
	require.NoError(t, err)
	for _, document := range documents {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(value))
	}
}
