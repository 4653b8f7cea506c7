package einvoice

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

// archive reads a ZIP file: a workbook, an ISDOC archive, or just files.
func (b *budget) archive(f file, depth int) []invoice.Found {
	if depth >= maxNesting {
		return failed(errNesting)
	}
	archive, err := zip.NewReader(bytes.NewReader(f.Data), int64(len(f.Data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names are never used as paths
		return failed(fault.New(fault.Invalid, "the ZIP archive is cut short or damaged: its table of contents cannot be read"))
	}
	entries := slices.DeleteFunc(archive.File, func(e *zip.File) bool { return isClutter(e.Name) })
	left := *b
	for _, e := range entries { // the reader holds each to its declared size
		if err := left.take(int(min(e.UncompressedSize64, invoice.MaxFileBytes+1))); err != nil {
			return failed(err)
		}
	}
	*b = left
	has := func(prefix string) bool {
		return slices.ContainsFunc(entries, func(e *zip.File) bool { return strings.HasPrefix(e.Name, prefix) })
	}
	if has("xl/workbook") {
		return b.list(f.Data)
	} else if has("[Content_Types].xml") || (has("mimetype") && has("content.xml")) {
		return failed(fault.New(fault.Unsupported, "the file is an office document, not an invoice; save an invoice as PDF, and a list as XLSX or CSV"))
	}
	var files []file
	var broken []invoice.Found
	for _, e := range entries {
		if data, err := unpack(e); err != nil {
			broken = append(broken, inside(e.Name, failed(err))...)
		} else {
			files = append(files, file{Name: e.Name, Data: data})
		}
	}
	if found := b.isdocx(f.Name, files); found != nil {
		for _, lost := range broken {
			found[0].Document.Warnings = append(found[0].Document.Warnings, "The attachment "+lost.Place+" is damaged, and is left out.")
		}
		return from(f, found)
	}
	if len(entries) == 0 {
		return failed(fault.New(fault.Unsupported, "the ZIP archive is empty"))
	}
	return append(b.bundle(files, depth+1, false), broken...)
}

// isClutter reports whether a member is a folder, or something that a file manager adds.
func isClutter(name string) bool {
	base := strings.ToLower(baseName(name))
	return base == "" || strings.HasPrefix(base, "._") || slices.Contains([]string{".ds_store", "thumbs.db", "desktop.ini"}, base)
}

func unpack(e *zip.File) ([]byte, error) {
	if e.Flags&1 != 0 {
		return nil, fault.New(fault.Invalid, "the file is protected by a password; unpack the archive first")
	}
	var data []byte
	content, err := e.Open()
	if err == nil {
		defer content.Close()
		data, err = io.ReadAll(content)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "the file cannot be unpacked: %v", err)
	}
	return data, nil
}

// isdocx reads the members of an ISDOC archive, and returns nil for those of any other.
// With no manifest, it is one that has a single .isdoc file, at its root, and is not called a ZIP.
func (b *budget) isdocx(name string, files []file) []invoice.Found {
	main, manifest := -1, slices.IndexFunc(files, func(f file) bool { return strings.EqualFold(f.Name, "manifest.xml") })
	if manifest >= 0 {
		text, _ := toUTF8(files[manifest].Data)
		top, _ := b.parse(text) // a broken manifest is like none
		for _, n := range top.all("manifest/maindocument") {
			main = slices.IndexFunc(files, func(f file) bool { return strings.EqualFold(baseName(f.Name), baseName(n.attr("filename"))) })
		}
	}
	if main < 0 {
		isISDOC := func(f file) bool { return extension(f.Name) == ".isdoc" }
		main = slices.IndexFunc(files, isISDOC)
		if main < 0 || extension(name) == ".zip" || strings.Contains(files[main].Name, "/") || slices.ContainsFunc(files[main+1:], isISDOC) {
			return nil
		}
	}
	found := b.xml(files[main].Data)
	if found[0].Err != nil {
		return inside(files[main].Name, found)
	}
	for i, f := range files {
		if i != main && i != manifest {
			attach(&found[0].Document, f)
		}
	}
	return found
}
