package meter

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// chartBuckets is about as many bars as a wide screen can show.
const chartBuckets = 1500

// ChartResolution returns the finest of quarter hours, hours, days, months and
// years that cuts the range into at most 1,500 buckets.
func ChartResolution(from, to time.Time) Resolution {
	for _, r := range []Resolution{PT15M, PT1H, P1D, P1M} {
		if to.Sub(from)/chartBuckets <= r.Nominal() {
			return r
		}
	}
	return P1Y
}

// collector turns the readings of one quantity and direction, given in order of
// time, into what a query asks for: the readings themselves or their sums.
type collector struct {
	cal        localDays
	resolution Resolution // empty for the readings themselves
	asked      span       // the query's range, to which buckets are clipped
	window     span       // readings that start outside it are left out
	out        []Reading

	bucket  span // the latest one that was looked up
	open    bool // the last of out is that bucket, and still lacks its value
	sum     sum
	samples []sample // reused from row to row
}

// addRow takes a row that no other series overlaps.
func (c *collector) addRow(series storedSeries, row dayRow) {
	if c.resolution != "" && row.within(c.window) == row.span && row.end <= c.bucketOf(row.start).end {
		c.addToBucket(series, qualities[row.quality], row.total)
		return
	}
	c.samples = row.appendSamples(c.samples[:0])
	for _, s := range c.samples {
		switch {
		case !c.window.holds(s.start):
		case c.summed(s.span):
			c.enterBucket(series, qualities[s.quality])
			c.sum.add(s.value)
		default:
			c.pass(series.reading(s.point()))
		}
	}
}

// addReading takes a reading that came out of a stack.
func (c *collector) addReading(r Reading) {
	switch {
	case !c.window.holds(r.Start.Unix()):
	case c.summed(r.span()):
		c.addToBucket(storedSeries{Quantity: r.Quantity, Direction: r.Direction}, r.Quality, r.Value)
	default:
		c.pass(r)
	}
}

// summed reports whether a reading goes into the bucket in which it starts. One
// that runs past that bucket and is no finer than it keeps its own length.
func (c *collector) summed(s span) bool {
	return c.resolution != "" &&
		(s.end <= c.bucketOf(s.start).end || coarseness(s.length()) < coarseness(c.resolution.Nominal()))
}

func (c *collector) bucketOf(at int64) span {
	if !c.bucket.holds(at) {
		c.closeBucket()
		c.bucket = c.cal.bucket(c.resolution, at)
	}
	return c.bucket
}

func (c *collector) addToBucket(series storedSeries, quality Quality, value decimal.Decimal) {
	c.enterBucket(series, quality)
	c.sum.large = c.sum.large.Add(value)
}

func (c *collector) enterBucket(series storedSeries, quality Quality) {
	if !c.open {
		b := c.bucket.within(c.asked)
		series.Resolution = c.resolution
		c.out = append(c.out, series.reading(Point{Start: instant(b.start), End: instant(b.end), Quality: quality}))
		c.open = true
	}
	if last := &c.out[len(c.out)-1]; last.Quality != quality {
		last.Quality = worse(last.Quality, quality)
	}
}

func (c *collector) closeBucket() {
	if c.open {
		c.out[len(c.out)-1].Value = c.sum.total()
		c.open, c.sum = false, sum{}
	}
}

func (c *collector) pass(r Reading) {
	c.closeBucket()
	c.out = append(c.out, r)
}

// expect makes room for the readings of rows, which spares copying a long page as it grows.
func (c *collector) expect(rows []seriesRow) {
	if c.resolution != "" {
		return
	}
	var n int64
	for _, row := range rows {
		n += row.count
	}
	c.out = slices.Grow(c.out, int(n))
}
