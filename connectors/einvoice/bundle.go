package einvoice

import (
	"path"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

// bundle reads files that came together. A file with no data is an attachment of the e-invoice of the same name.
// It is also one of the only e-invoice there is, if the files are of one message or it is the only such file:
// an archive may as well be a pile of unrelated scans.
func (b *budget) bundle(files []file, depth int, oneMessage bool) []invoice.Found {
	results := make([][]invoice.Found, len(files))
	byStem := map[string]*invoice.Document{}
	var only *invoice.Document
	var several bool
	var loose []int
	for i, f := range files {
		results[i] = inside(f.Name, b.decode(file{Name: baseName(f.Name), Data: f.Data}, depth))
		first := &results[i][0]
		switch {
		case len(results[i]) == 1 && (first.Document.NoData || fault.KindOf(first.Err) == fault.Unsupported):
			loose = append(loose, i)
		case len(results[i]) > 1 || first.Err != nil || first.Document.Original == nil:
			several = true
		case only == nil:
			only, byStem[stem(f.Name)] = &first.Document, &first.Document
		case !sameInvoice(only, &first.Document):
			several, byStem[stem(f.Name)] = true, &first.Document
		}
	}
	for _, i := range loose {
		owner, f := byStem[stem(files[i].Name)], files[i]
		if owner == nil && !several && (oneMessage || len(loose) == 1) {
			owner = only
		}
		if owner != nil && len(owner.Attachments) < invoice.MaxAttachments {
			attach(owner, f)
			results[i] = nil
		}
	}
	return slices.Concat(results...)
}

func stem(name string) string { return strings.ToLower(strings.TrimSuffix(name, path.Ext(name))) }

// sameInvoice reports whether two documents are one invoice in two formats.
func sameInvoice(a, b *invoice.Document) bool {
	return a.Number == b.Number && a.Supplier.VATID == b.Supplier.VATID && a.Gross == b.Gross && slices.Equal(a.DeliveryPoints, b.DeliveryPoints)
}
