package api

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// StoredFile is a file of the file manager.
type StoredFile struct {
	ID           uuid.UUID `json:"id"`
	OwnerID      uuid.UUID `json:"ownerId" doc:"The invocation that fetched it"`
	Name         string    `json:"name"`
	MediaType    string    `json:"mediaType"`
	Size         int64     `json:"size"`
	SHA256       string    `json:"sha256"`
	CreatedAt    time.Time `json:"createdAt"`
	Tags         []string  `json:"tags"`
	TraceID      string    `json:"traceId"`
	ConnectionID uuid.UUID `json:"connectionId"`
	SystemID     string    `json:"systemId"`
	ResourcePath string    `json:"resourcePath"`
	Object       string    `json:"object,omitempty" doc:"gs://bucket/key, if it is in a bucket"`
	PayloadType  string    `json:"payloadType,omitempty"`
	Ingestion    Ingestion `json:"ingestion"`
}

// Ingestion is what became of a file's content.
type Ingestion struct {
	State   file.State `json:"state" enum:"stored,queued,ingested,failed"`
	Outcome string     `json:"outcome,omitempty" doc:"What was found, or the cause of the failure"`
	EndedAt time.Time  `json:"endedAt,omitzero" required:"false"`
}

// IngestRequest asks for a file to be ingested again.
type IngestRequest struct {
	PayloadType string `json:"payloadType,omitempty" doc:"By default the file's own"`
}

// FilePreview is the beginning of a file.
type FilePreview struct {
	Text     string `json:"text" doc:"At most 64 KiB; empty for a binary file"`
	Complete bool   `json:"complete"`
}

func storedFileOf(r file.Record) StoredFile {
	return StoredFile{
		r.ID, r.OwnerID, r.Name, r.MediaType, r.Size, r.SHA256, r.CreatedAt, r.Tags, r.TraceID, r.ConnectionID, r.Provider, r.Path,
		r.Object(), r.PayloadType, Ingestion{r.State, r.Outcome, r.IngestedAt},
	}
}

// Files registers the file manager.
func (a *API) Files(files *file.Store) {
	const tag = "Files"
	route(a, tag, "GET /files", "Search files", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Tag      string `query:"tag"`
		SystemID string `query:"systemId"`
		TraceID  string `query:"traceId"`
		From     string `query:"from"`
		To       string `query:"to"`
	}) (List[StoredFile], error) {
		span, err := web.Range(in.From, in.To, time.UTC)
		if err != nil {
			return List[StoredFile]{}, err
		}
		page, err := files.Search(ctx, t, file.Filter{Tag: in.Tag, Provider: in.SystemID, TraceID: in.TraceID, Span: span}, postgres.Paging(in.Paging))
		return list(page, storedFileOf), err
	})
	route(a, tag, "GET /files/{id}", "Get a file", func(ctx context.Context, t tenant.ID, in *ByID) (StoredFile, error) {
		r, err := files.Get(ctx, t, in.id())
		return storedFileOf(r), err
	})
	route(a, tag, "GET /files/{id}/preview", "Preview a file", func(ctx context.Context, t tenant.ID, in *ByID) (FilePreview, error) {
		r, err := files.Get(ctx, t, in.id())
		if err != nil {
			return FilePreview{}, err
		}
		text, err := files.Preview(ctx, r)
		return FilePreview{text, r.Size == 0 || (text != "" && r.Size <= file.PreviewBytes)}, err
	})
	download(a, tag, "GET /files/{id}/content", "Download a file", echo.MIMEOctetStream, func(c echo.Context, t tenant.ID, in *ByID) error {
		return web.SendFile(c, files, t, in.id())
	})
	route(a, tag, "POST /files/{id}/ingest", "Ingest a file again", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body *IngestRequest
	}) (StoredFile, error) {
		var payloadType string
		if in.Body != nil {
			payloadType = in.Body.PayloadType
		}
		r, err := files.IngestAgain(ctx, t, in.id(), payloadType)
		return storedFileOf(r), err
	})
	route(a, tag, "DELETE /files/{id}", "Delete a file", func(ctx context.Context, t tenant.ID, in *ByID) (DeletedRecord, error) {
		return DeletedRecord{in.id()}, files.Delete(ctx, t, in.id())
	})
	route(a, tag, "GET /files/retention", "Get the retention of files", func(ctx context.Context, t tenant.ID, _ *struct{}) (Retention, error) {
		days, err := files.Retention(ctx, t)
		return Retention{days}, err
	})
	route(a, tag, "PUT /files/retention", "Set the retention of files", func(ctx context.Context, t tenant.ID, in *struct{ Body Retention }) (Retention, error) {
		return in.Body, files.SetRetention(ctx, t, in.Body.Days)
	})
}
