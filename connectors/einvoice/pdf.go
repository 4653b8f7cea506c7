package einvoice

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/pdfcpu/pdfcpu/pkg/filter"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	// maxObjectIndex bounds the index of one object stream, which is unpacked as the PDF is opened.
	maxObjectIndex = 1 << 20
	// maxOpening bounds the time for which the library opens the PDFs of one file.
	maxOpening = time.Minute
)

// packedStream matches a name that each object stream has, or one that leads to a further table of objects. Any letter may be escaped.
var packedStream = regexp.MustCompile(`/(?:(?:F|#46)(?:i|#69)(?:r|#72)(?:s|#73)(?:t|#74)|(?:P|#50)(?:r|#72)(?:e|#65)(?:v|#76)|(?:X|#58)(?:R|#52)(?:e|#65)(?:f|#66))`)

func isPDF(data []byte) bool { return bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")) }

// pdf reads the invoice that a PDF embeds. The other embedded files are its attachments.
func (b *budget) pdf(data []byte) []invoice.Found {
	if end := bytes.LastIndex(data, []byte("%%EOF")); end < 0 || bytes.Contains(data[end:], []byte(" 0 obj")) {
		return failed(fault.New(fault.Invalid, "the PDF is cut short: its end marker is missing"))
	}
	files, warnings, err := b.embeddedFiles(data)
	switch {
	case errors.Is(err, filter.ErrDecodeLimitExceeded):
		return failed(errUnpacked)
	case fault.KindOf(err) == fault.TooLarge:
		return failed(err)
	case errors.Is(err, pdfcpu.ErrWrongPassword):
		return noData("The PDF is protected by a password.")
	case err != nil: // viewers open much that is malformed, so a person may still read it
		return noData("The PDF is malformed, so data that it may embed cannot be read.")
	}
	var found, broken []invoice.Found
	var others []file
	for _, f := range files {
		if !isXML(f.Data) {
			others = append(others, f)
			continue
		}
		switch in := b.xml(f.Data); {
		case in[0].Err == nil && (found == nil || !sameInvoice(&found[0].Document, &in[0].Document)):
			found = append(found, in...)
		case in[0].Err != nil && fault.KindOf(in[0].Err) != fault.Unsupported:
			broken = append(broken, inside(f.Name, in)...)
			fallthrough
		default:
			others = append(others, f)
		}
	}
	if found == nil && broken != nil {
		return broken
	} else if found == nil {
		return noData(warnings...)
	}
	attach(&found[0].Document, others...)
	found[0].Document.Warnings = append(found[0].Document.Warnings, warnings...)
	return found
}

// embeddedFiles does not validate the PDF, which many a real one would fail.
func (b *budget) embeddedFiles(data []byte) (files []file, warnings []string, err error) {
	config := model.NewStatelessConfiguration()
	config.Limits.MaxDecodeBytes, config.Limits.MaxStreamBytes = b.streamShare(data), invoice.MaxFileBytes
	config.Limits.MaxObjectCount, config.Limits.MaxXRefEntries = maxElements, maxElements
	config.Limits.MaxObjectStreamFirst = maxObjectIndex
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), b.opening)
	defer cancel()
	pdf, err := pdfcpu.Read(ctx, bytes.NewReader(data), config)
	if b.opening -= time.Since(began); b.opening <= 0 {
		return nil, nil, fault.New(fault.TooLarge, "opening the file's PDFs takes longer than the limit of %.0f seconds", maxOpening.Seconds())
	}
	if err == nil {
		err = b.takeObjectStreams(pdf)
	}
	if err != nil {
		return nil, nil, err
	}
	specifications, err := fileSpecifications(pdf)
	if err != nil {
		return nil, nil, err
	}
	seen := map[string]bool{} // a file is usually listed twice
	for _, o := range specifications {
		specification, _ := pdf.DereferenceDict(o)
		streams, _ := pdf.DereferenceDict(specification["EF"])
		content := cmp.Or(streams["F"], streams["UF"])
		if content == nil || seen[content.String()] {
			continue
		}
		seen[content.String()] = true
		name, _ := pdf.DereferenceStringOrHexLiteral(cmp.Or(specification["UF"], specification["F"]), model.V10, nil)
		name = cmp.Or(baseName(name), "attachment")
		stream, _, err := pdf.DereferenceStreamDict(content)
		if err == nil && stream != nil {
			err = stream.DecodeWithLimit(int64(b.bytes) + 1)
		}
		if errors.Is(err, filter.ErrDecodeLimitExceeded) {
			b.bytes = 0 // the work was done, so the next PDF of an archive must not repeat it
			return nil, nil, err
		} else if err != nil || stream == nil {
			warnings = append(warnings, "The embedded file "+name+" is damaged, and is left out.")
			continue
		}
		if err := b.take(len(stream.Content)); err != nil {
			return nil, nil, err
		}
		if !slices.ContainsFunc(files, func(f file) bool { return f.Name == name && bytes.Equal(f.Data, stream.Content) }) {
			files = append(files, file{Name: name, Data: stream.Content})
		}
	}
	return files, warnings, nil
}

// streamShare returns how far one stream may unpack while a PDF is opened. pdfcpu bounds their sum only at 1 GiB;
// with equal shares it stays within four times the budget, which leaves room for streams of unequal size.
func (b *budget) streamShare(data []byte) int64 {
	streams := len(packedStream.FindAllIndex(data, maxMembers*20))
	return int64(max(1, min(b.bytes, 4*b.bytes/(1+streams))))
}

// takeObjectStreams draws on the budget for the packed objects. pdfcpu unpacks them on first use, under a far higher limit of its own.
func (b *budget) takeObjectStreams(pdf *model.Context) error {
	for _, entry := range pdf.Table {
		if stream, ok := entry.Object.(types.ObjectStreamDict); ok {
			err := stream.DecodeWithLimit(int64(b.bytes) + 1) // a copy, which is not kept
			if b.bytes -= len(stream.Content); b.bytes < 0 || errors.Is(err, filter.ErrDecodeLimitExceeded) {
				b.bytes = 0
				return errUnpacked
			}
		}
	}
	return nil
}

// fileSpecifications returns those in the tree of embedded files, and the associated files. A malformed entry reads as an empty one.
func fileSpecifications(pdf *model.Context) (found []types.Object, err error) {
	catalog, err := pdf.Catalog()
	if err != nil {
		return nil, err
	}
	names, _ := pdf.DereferenceDict(catalog["Names"])
	tree := []types.Object{names["EmbeddedFiles"]}
	for i := 0; i < len(tree); i++ {
		branch, _ := pdf.DereferenceDict(tree[i])
		kids, _ := pdf.DereferenceArray(branch["Kids"])
		pairs, _ := pdf.DereferenceArray(branch["Names"])
		for j := 1; j < len(pairs); j += 2 {
			found = append(found, pairs[j])
		}
		if tree = append(tree, kids...); len(tree)+len(found) > maxMembers { // also ends a tree that loops
			return nil, errMembers
		}
	}
	associated, _ := pdf.DereferenceArray(catalog["AF"])
	if len(associated) > maxMembers {
		return nil, errMembers
	}
	return append(found, associated...), nil
}
