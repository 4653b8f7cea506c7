package espi_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
)

func TestTheSourceIdentifiesAMeterThatTheFeedCannot(t *testing.T) {
	t.Parallel()
	identify := func(source string, start int) string {
		payload, _, err := espi.Clip(fmt.Appendf(nil, `<feed xmlns="http://www.w3.org/2005/Atom">
			<entry><link rel="self" href="Subscription/5/UsagePoint/1"/><content><UsagePoint xmlns="http://naesb.org/espi"/></content></entry>
			<entry><content><ReadingType xmlns="http://naesb.org/espi"><uom>72</uom></ReadingType></content></entry>
			<entry><content><IntervalBlock xmlns="http://naesb.org/espi"><IntervalReading>
				<timePeriod><duration>3600</duration><start>%d</start></timePeriod><value>1</value>
			</IntervalReading></IntervalBlock></content></entry></feed>`, start), source, everything)
		require.NoError(t, err)
		require.Empty(t, payload.Warnings)
		return payload.Series[0].Meter.Identifier
	}
	require.Equal(t, identify("a/5", 1_700_000_000), identify("a/5", 1_710_000_000))
	require.NotEqual(t, identify("a/5", 1_700_000_000), identify("b/5", 1_700_000_000))
}
