package invoker

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyPublicAddressesPass(t *testing.T) {
	t.Parallel()
	for ip := range strings.FieldsSeq(`127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255
		::1 :: fe80::1%eth0 fc00::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::`) {
		require.False(t, isPublic(netip.MustParseAddr(ip)), ip)
	}
	for ip := range strings.FieldsSeq("203.0.113.7 172.32.0.1 2001:db8::1 64:ff9b::203.0.113.7") {
		require.True(t, isPublic(netip.MustParseAddr(ip)), ip)
	}
}
