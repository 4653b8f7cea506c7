package api

import (
	"context"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
)

// ReadingMappingRequest is a mapping to save.
type ReadingMappingRequest struct {
	Name    string              `json:"name" doc:"A mapping of this name is replaced"`
	Header  []string            `json:"header,omitempty" doc:"Files with these headings use the mapping without naming it"`
	Answers readingfile.Answers `json:"answers"`
}

// ReadingMapping is saved answers about files of readings.
type ReadingMapping struct {
	ID uuid.UUID `json:"id"`
	ReadingMappingRequest
}

func toReadingMapping(m readingfile.Mapping) ReadingMapping {
	return ReadingMapping{m.ID, ReadingMappingRequest{m.Name, m.Header, m.Answers}}
}

// ReadingFiles registers the import and export of readings, and the mappings.
func (a *API) ReadingFiles(meters *meter.Service, decoders meter.Decoders, tables *readingfile.Service) {
	const tag = "Files of readings"
	a = a.only(tenantKeys)
	route(a, tag, "POST /meters/import", "Import a file of readings", func(ctx context.Context, t tenant.ID, in *struct {
		As      string `query:"as" doc:"The payload type. If left out, green-button for XML and else readings"`
		Mapping string `query:"mapping" doc:"The name of a saved mapping. The further parameters go before its answers"`
		readingfile.Answers
		RawBody huma.MultipartFormFiles[ImportForm]
	}) (meter.Imported, error) {
		data, err := web.ReadAll(in.RawBody.Data().File)
		if err != nil {
			return meter.Imported{}, err
		}
		if as := web.ReadingsType(strings.ToLower(in.As), data); as != readingfile.Type {
			return meters.Import(ctx, t, decoders, as, data)
		}
		return tables.Import(ctx, t, data, in.Mapping, in.Answers)
	})

	download(a, tag, "GET /meters/export", "Export the readings of all meters", web.CSV, func(c echo.Context, t tenant.ID, in *web.ReadingsQuery) error {
		return web.ExportReadings(c, meters, t, uuid.Nil, *in)
	})
	download(a, tag, "GET /meters/{id}/export", "Export readings", web.CSV, func(c echo.Context, t tenant.ID, in *struct {
		ByID
		web.ReadingsQuery
	}) error {
		return web.ExportReadings(c, meters, t, in.id(), in.ReadingsQuery)
	})

	route(a, tag, "GET /reading-mappings", "List mappings", func(ctx context.Context, t tenant.ID, in *Paging) (List[ReadingMapping], error) {
		all, err := tables.Mappings(ctx, t)
		if err != nil {
			return List[ReadingMapping]{}, err
		}
		return slice(all, *in, func(m readingfile.Mapping) string { return m.ID.String() }, toReadingMapping)
	})
	route(a, tag, "POST /reading-mappings", "Save a mapping", func(ctx context.Context, t tenant.ID, in *struct{ Body ReadingMappingRequest }) (ReadingMapping, error) {
		m, err := tables.SaveMapping(ctx, t, readingfile.Mapping{Name: in.Body.Name, Header: in.Body.Header, Answers: in.Body.Answers})
		return toReadingMapping(m), err
	})
	route(a, tag, "GET /reading-mappings/{id}", "Get a mapping", func(ctx context.Context, t tenant.ID, in *ByID) (ReadingMapping, error) {
		m, err := tables.Mapping(ctx, t, in.id())
		return toReadingMapping(m), err
	})
	route(a, tag, "DELETE /reading-mappings/{id}", "Delete a mapping", func(ctx context.Context, t tenant.ID, in *ByID) (DeletedRecord, error) {
		return DeletedRecord{in.id()}, tables.DeleteMapping(ctx, t, in.id())
	})
}
