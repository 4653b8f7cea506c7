package reply_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
)

func read(body string) (string, error) {
	text, err := reply.Text([]byte(body))
	if err != nil {
		return "", err
	}
	return reply.XML[string](text)
}

func TestEncodings(t *testing.T) {
	t.Parallel()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?><a>č</a>`)
	require.NoError(t, err)
	for _, body := range []string{wide, "\ufeff<a>č</a>\n<!-- end -->", "<?xml version='1.0' encoding='windows-1250'?><a>\xe8</a>"} {
		text, err := read(body)
		require.NoError(t, err)
		require.Equal(t, "č", text)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for message, body := range map[string]string{
		"larger than 8 MiB": strings.Repeat(" ", reply.MaxBytes+1),
		"more than 32 deep": strings.Repeat("<a>", reply.MaxDepth+1),
		"cut off":           "<a><b>",
		"goes on after":     "<a/><a/>",
		"not XML":           "Bad Gateway",
	} {
		_, err := read(body)
		require.ErrorContains(t, err, message)
	}
}

func TestDecimalRefusesAbsurdNumbers(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "NaN", "1,5", ".-5", "1e9", "-1000000000", "1e-21", "0e999999999"} {
		_, err := reply.Decimal("Price", text)
		require.ErrorContains(t, err, "is not a number", text)
	}
}
