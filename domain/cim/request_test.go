package cim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func TestTheExampleTerminationsParse(t *testing.T) {
	for _, name := range []string{"termination-v0_82.json", "termination-v0_82.xml"} {
		file := string(reference.Read(t, "eddie/examples/"+name))
		for _, saved := range []string{file, "\uFEFF\r\n" + strings.ReplaceAll(file, "\n", "\r\n"), strings.Replace(file, "UTF-8", "ISO-8859-1", 1)} {
			got, err := cim.ParseTermination([]byte(saved), "")
			require.NoError(t, err)
			require.Equal(t, cim.Termination{PermissionID: "{{permissionId}}", RegionID: "{{region-connector-id}}"}, got)
		}
		for code, reason := range map[string]string{"Z01": "must be Z01", "Z03": "must be Z03", "{{permissionId}}": "mRID"} {
			_, err := cim.ParseTermination([]byte(strings.Replace(file, code, "", 1)), "")
			require.ErrorContains(t, err, reason)
			require.Equal(t, fault.Invalid, fault.KindOf(err))
		}
	}
}

func TestTheExampleRetransmissionsParse(t *testing.T) {
	for name, want := range map[string]cim.Retransmission{
		"retransmission-request.json": {PermissionID: "permissionId", RegionID: "rc-id", From: "2025-01-01", To: "2025-01-02"},
		"retransmission-request.xml":  {PermissionID: "1aa0ef01-98c3-4e5f-be51-af3d0ccbfffc", RegionID: "cds", From: "2025-01-01", To: "2025-01-02"},
	} {
		file := string(reference.Read(t, "eddie/examples/"+name))
		got, err := cim.ParseRetransmission([]byte(file))
		require.NoError(t, err)
		require.Equal(t, want, got)
		for end, reason := range map[string]string{"2024-12-31T00:00Z": "must not be before the start", "2025-01-02": "must be a time such as"} {
			_, err = cim.ParseRetransmission([]byte(strings.Replace(file, "2025-01-02T00:00Z", end, 1)))
			require.ErrorContains(t, err, reason)
		}
	}
}

func TestARequestThatIsNoneIsRefused(t *testing.T) {
	for body, want := range map[string]fault.Kind{
		"": fault.Unsupported, "{": fault.Unsupported, "[]": fault.Unsupported, "<a>": fault.Unsupported, "\xff\x00": fault.Unsupported,
		`<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>`: fault.Unsupported,
		strings.Repeat("<a>", 100_000):             fault.Unsupported,
		strings.Repeat(" ", cim.MaxRequestBytes+1): fault.TooLarge,
		"{}": fault.Invalid, "null": fault.Invalid, "<a/>": fault.Invalid,
	} {
		_, err := cim.ParseTermination([]byte(body), "")
		require.Equal(t, want, fault.KindOf(err), "%.40s", body)
		_, err = cim.ParseRetransmission([]byte(body))
		require.Equal(t, want, fault.KindOf(err), "%.40s", body)
	}
}
