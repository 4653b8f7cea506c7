package supplier

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Kind is a type of document.
type Kind string

// The kinds. The empty one is a regular invoice.
const (
	CreditNote Kind = "credit note"
	ProForma   Kind = "pro-forma"
)

// Invoice is a document that a supplier has issued. Its figures are never negative.
type Invoice struct {
	Number        string
	Kind          Kind
	DeliveryPoint string
	Month         time.Time // the first day of the billed month, in UTC
	Issued        time.Time
	Updated       time.Time
	KWh, NetCents int
	// NotReady is how many downloads are answered with "not ready yet", and Lost makes all of them 404.
	NotReady int
	Lost     bool
}

const (
	monthsKept = 24
	vatPercent = 21
)

// GrossCents returns the total with VAT.
func (i Invoice) GrossCents() int { return i.NetCents + (i.NetCents*vatPercent+50)/100 }

func (i Invoice) id() int            { return int(crc32.ChecksumIEEE([]byte(i.Number))) }
func (i Invoice) lastDay() time.Time { return i.Month.AddDate(0, 1, -1) }
func (i Invoice) text() string       { return "Electricity " + i.Month.Format("01/2006") }

// signed returns a figure as those suppliers state it whose credit notes are negative.
func (i Invoice) signed(n int) int {
	if i.Kind == CreditNote {
		return -n
	}
	return n
}

func money(cents int) string { return strconv.FormatFloat(float64(cents)/100, 'f', 2, 64) }

// Put adds an invoice, or replaces the one of its number. Times that are left out follow from the clock.
func (s *Supplier) Put(i Invoice) {
	i.Issued, i.Updated = cmp.Or(i.Issued, s.now()), cmp.Or(i.Updated, s.now())
	i.Month = cmp.Or(i.Month, time.Date(i.Issued.Year(), i.Issued.Month()-1, 1, 0, 0, 0, 0, time.UTC))
	i.DeliveryPoint = cmp.Or(i.DeliveryPoint, s.points[0])
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put[i.Number] = i
}

// Invoices returns all that are out, oldest first: one a month for each delivery point, on the 5th of the
// next, for two years. March also has a credit note, whose file is not ready at first, and September a pro-forma.
func (s *Supplier) Invoices() []Invoice {
	now, byNumber := s.now().UTC(), map[string]Invoice{}
	for back := 1; back <= monthsKept; back++ {
		month := time.Date(now.Year(), now.Month()-time.Month(back), 1, 0, 0, 0, 0, time.UTC)
		issued := month.AddDate(0, 1, 4).Add(9 * time.Hour)
		add := func(serial int, kind Kind, point string, kWh, notReady int) {
			number := fmt.Sprintf("%s%s%02d", s.prefix, month.Format("200601"), serial)
			byNumber[number] = Invoice{number, kind, point, month, issued, issued, kWh, kWh * s.centsPerKWh(), notReady, false}
		}
		fromSummer := int(month.Month()) - 7
		for n, point := range s.points {
			add(n+1, "", point, 900+15*fromSummer*fromSummer+250*n+month.Year()%7, 0)
		}
		if month.Month() == time.March && slices.Contains(s.extras, CreditNote) {
			add(80, CreditNote, s.points[0], 60, 1)
		} else if month.Month() == time.September && slices.Contains(s.extras, ProForma) {
			add(90, ProForma, s.points[0], 1000, 0)
		}
	}
	s.mu.Lock()
	maps.Copy(byNumber, s.put)
	s.mu.Unlock()
	maps.DeleteFunc(byNumber, func(_ string, i Invoice) bool { return i.Issued.After(now) })
	return slices.SortedFunc(maps.Values(byNumber), func(a, b Invoice) int { return cmp.Or(a.Issued.Compare(b.Issued), cmp.Compare(a.Number, b.Number)) })
}

func (s *Supplier) centsPerKWh() int {
	if s.ID == Fakturoid { // in hellers
		return 420
	}
	return 19
}

// since returns the invoices whose time is not before from.
func (s *Supplier) since(from time.Time, of func(Invoice) time.Time) []Invoice {
	return slices.DeleteFunc(s.Invoices(), func(i Invoice) bool { return of(i).Before(from) })
}

// download serves the file of the invoice that the path's id names. notReady is the status of one that is yet to be made; 0 if the supplier has none.
func (s *Supplier) download(notReady int, mediaType string, render func(Invoice) []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		all := s.Invoices()
		at := slices.IndexFunc(all, func(i Invoice) bool { return strconv.Itoa(i.id()) == r.PathValue("id") })
		if at < 0 || all[at].Lost {
			refuse(w, http.StatusNotFound, "no such file")
			return
		}
		s.mu.Lock()
		s.asked[all[at].Number]++
		early := s.asked[all[at].Number] <= all[at].NotReady
		s.mu.Unlock()
		if early && notReady != 0 {
			w.WriteHeader(notReady)
			return
		}
		w.Header().Set("Content-Type", mediaType)
		_, _ = w.Write(render(all[at])) // fails only when the client has left
	}
}
