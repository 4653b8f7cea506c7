package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	maxTags    = 20
	maxTag     = 200
	maxTraceID = 200
)

// Details say what a file is and where it came from.
type Details struct {
	Owner           uuid.UUID // the record that brought it
	Name, MediaType string
	Tags            []string // the caller's; those for time, system and path are added
	TraceID         string
	Connection      uuid.UUID
	Provider, Path  string // the system, and the resource at it
	PayloadType     string // see ChooseType; with none the file is only stored
	Topic           string // of its event; by default "files"
}

// Record is a file of the file manager.
type Record struct {
	bun.BaseModel `bun:"table:file_records"`
	File

	Bucket       string   // empty for PostgreSQL
	Tags         []string `bun:",array"`
	TraceID      string
	ConnectionID uuid.UUID
	Provider     string
	Path         string
	PayloadType  string
	State        State
	Outcome      string    // what the last ingestion found, or why it failed
	IngestedAt   time.Time // when that ended
	Turn         int
	Attempts     int
}

// Announcement is the payload of Stored.
type Announcement struct {
	FileID       uuid.UUID `json:"fileId"`
	OwnerID      uuid.UUID `json:"ownerId"`
	Name         string    `json:"name"`
	MediaType    string    `json:"mediaType"`
	Size         int64     `json:"size"`
	SHA256       string    `json:"sha256"`
	Tags         []string  `json:"tags"`
	TraceID      string    `json:"traceId"`
	ConnectionID uuid.UUID `json:"connectionId"`
	SystemID     string    `json:"systemId"`
	ResourcePath string    `json:"resourcePath"`
	PayloadType  string    `json:"payloadType,omitempty"`
	Object       string    `json:"object,omitempty"` // gs://bucket/key
}

// Stored announces a file.
var Stored = event.Define[Announcement]("file.stored", "files", "A reply was stored as a file.")

// Check notes what is wrong with the parts that a caller chooses: the fields tags, traceId, payloadType and topic.
// Call it before the work that brings the file.
func (s *Store) Check(checks *fault.Checks, d Details) {
	checks.Require(len(d.Tags) <= maxTags, "tags", "must be at most %d", maxTags)
	checks.Require(!slices.ContainsFunc(d.Tags, func(tag string) bool { return !isLine(tag, maxTag) }),
		"tags", "each must be one line of at most %d characters", maxTag)
	checks.Require(isLine(d.TraceID, maxTraceID), "traceId", "must be one line of at most %d characters", maxTraceID)
	if err := s.CheckType(ChooseType(d.PayloadType, "")); err != nil {
		checks.Require(false, "payloadType", "%v", err)
	}
	Stored.CheckTopic(checks, "topic", d.Topic)
}

func isLine(text string, longest int) bool {
	return oneLine(text) == text && len([]rune(text)) <= longest
}

func (d Details) tags(at time.Time) (tags []string) {
	own := []string{"time:" + at.UTC().Format(time.RFC3339), "system:" + d.Provider, "path:" + d.Path}
	for _, tag := range slices.Concat(d.Tags, own) {
		if tag = fmt.Sprintf("%.*s", maxTag, strings.TrimSpace(oneLine(tag))); tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// Add makes content a visible file once tx commits, announces it, and queues its ingestion.
func (s *Store) Add(ctx context.Context, tx *postgres.Tx, c Content, d Details) (Record, error) {
	now := s.Now().UTC().Truncate(time.Microsecond)
	r := Record{
		ID: c.ID, TenantID: c.TenantID, OwnerID: d.Owner, Name: cleanName(d.Name), Size: c.Size, SHA256: c.SHA256, CreatedAt: now,
		MediaType: cmp.Or(fmt.Sprintf("%.200s", oneLine(d.MediaType)), "application/octet-stream"),
		Tags:      d.tags(now), TraceID: d.TraceID, ConnectionID: d.Connection, Provider: d.Provider, Path: fault.Storable(d.Path),
		PayloadType: ChooseType(d.PayloadType, ""), State: OnlyStored,
	}
	err := tx.NewRaw(`
		UPDATE files SET owner_id = ?owner_id, name = ?name, media_type = ?media_type, size = ?size, sha256 = ?sha256, discard_at = NULL
		WHERE id = ?id AND owner_id = id AND discard_at IS NOT NULL RETURNING bucket`, &r).Scan(ctx, &r.Bucket)
	if err != nil {
		return Record{}, postgres.Found(err, "the file's content")
	}
	_, err = tx.ExecContext(ctx, `
		WITH entry AS (
			INSERT INTO file_entries (id, tenant_id, created_at, tags, trace_id, connection_id, provider, path, payload_type, state)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *)
		INSERT INTO file_tags SELECT id, unnest(tags), tenant_id, created_at, provider FROM entry`,
		r.ID, r.TenantID, now, pgdialect.Array(r.Tags), r.TraceID, r.ConnectionID, r.Provider, r.Path, r.PayloadType, r.State)
	if err != nil {
		return Record{}, fmt.Errorf("add a file: %w", err)
	}
	if r.PayloadType != "" {
		if err := s.enqueue(ctx, tx, &r); err != nil {
			return Record{}, err
		}
	}
	return r, s.Events.Publish(ctx, tx, r.TenantID, Stored.New(Announcement{
		r.ID, r.OwnerID, r.Name, r.MediaType, r.Size, r.SHA256, r.Tags, r.TraceID, r.ConnectionID, r.Provider, r.Path, r.PayloadType, r.Object(),
	}).About(r.ID).WithTopic(d.Topic).WithHeader("trace-id", r.TraceID))
}

// Object returns the address of a file that is in a bucket, and else nothing.
func (r Record) Object() string {
	if r.Bucket == "" {
		return ""
	}
	return "gs://" + r.Bucket + "/" + objectKey(r.TenantID, r.ID)
}
