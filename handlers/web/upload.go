package web

import (
	"errors"
	"io"
	"net/http"

	"github.com/busbar-energy/busbar/internal/fault"
)

// EachFile hands fn the uploaded files of the field "file", with one in memory at a time. Of a file larger than limit, fn gets limit+1 bytes.
func EachFile(req *http.Request, limit int64, fn func(name string, data []byte) error) error {
	count := 0
	take := func(name string, file io.ReadCloser) error {
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, limit+1))
		if count++; err != nil {
			return unreadable(err)
		}
		return fn(name, data)
	}
	each := streamedFiles
	if req.MultipartForm != nil {
		each = parsedFiles
	}
	if err := each(req, take); err != nil || count > 0 {
		return err
	}
	return ErrNoFile
}

// ErrNoFile refuses an upload without a file.
var ErrNoFile = fault.OnField(fault.Invalid, "file", "send at least one file, in the multipart field \"file\"")

func unreadable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	}
	return fault.New(fault.Unsupported, "the upload cannot be read: %v", err)
}

func parsedFiles(req *http.Request, take func(string, io.ReadCloser) error) error {
	for _, header := range req.MultipartForm.File["file"] {
		file, err := header.Open()
		if err == nil {
			err = take(header.Filename, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func streamedFiles(req *http.Request, take func(string, io.ReadCloser) error) error {
	parts, err := req.MultipartReader()
	if err != nil {
		return ErrNoFile
	}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { // a wrapped EOF is an upload that was cut short
			return nil
		} else if err != nil {
			return unreadable(err)
		}
		if part.FormName() == "file" {
			if err := take(part.FileName(), part); err != nil {
				return err
			}
		}
	}
}

// OneFile returns the only uploaded file of the field "file". Of one larger than limit, it returns limit+1 bytes.
func OneFile(req *http.Request, limit int64) (file []byte, err error) {
	err = EachFile(req, limit, func(_ string, data []byte) error {
		if file != nil {
			return fault.OnField(fault.Invalid, "file", "send one file at a time")
		}
		file = data
		return nil
	})
	return file, err
}
