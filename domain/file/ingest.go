package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// Queue is that of ingestion.
const Queue = "files"

const (
	leasePrefix = "file:"
	maxAttempts = 5
	sweepShare  = 20 // per tenant
)

// State says how far a file's ingestion is.
type State string

// The states.
const (
	OnlyStored State = "stored" // it has no payload type
	Queued     State = "queued"
	Ingested   State = "ingested" // also if it says that there is no data
	Failed     State = "failed"
)

// Ingester decodes files of one payload type and stores what they hold.
type Ingester struct {
	MaxBytes int64
	// Ingest returns a summary. It may be called twice for a file. A fault other than Unavailable is final; other errors are tried again.
	Ingest func(ctx context.Context, r Record, data []byte) (string, error)
}

// IngestArgs is the job that ingests a file.
type IngestArgs struct{ queue.Step }

// Kind names the job.
func (IngestArgs) Kind() string { return "file_ingest" }

func (r Record) job() river.JobArgs {
	return IngestArgs{queue.Step{ID: r.ID, Turn: r.Turn, Tenant: r.TenantID, Provider: r.Provider, Queue: Queue}}
}

// ChooseType returns the payload type that a caller gave, or the endpoint's own if that is none or a MIME type.
func ChooseType(given, own string) string {
	given = strings.TrimSpace(given)
	if media, _, err := mime.ParseMediaType(given); given == "" || (err == nil && strings.Contains(media, "/")) {
		given = own
	}
	return strings.ToLower(given)
}

// Types returns the payload types in order.
func (s *Store) Types() []string { return slices.Sorted(maps.Keys(s.Ingesters)) }

// CheckType refuses, as the field payloadType, a name that is neither empty nor one of Types.
func (s *Store) CheckType(name string) error {
	if _, known := s.Ingesters[name]; !known && name != "" {
		return fault.OnField(fault.Invalid, "payloadType", "%.100q is not a payload type; use one of %s", name, strings.Join(s.Types(), ", "))
	}
	return nil
}

// IngestAgain queues a file as the given payload type, or else as its present one.
func (s *Store) IngestAgain(ctx context.Context, t tenant.ID, id uuid.UUID, payloadType string) (Record, error) {
	r, err := s.Get(ctx, t, id)
	if err != nil {
		return r, err
	}
	if r.PayloadType = ChooseType(payloadType, r.PayloadType); r.PayloadType == "" {
		return r, fault.OnField(fault.Invalid, "payloadType", "the file has no payload type; choose one of %s", strings.Join(s.Types(), ", "))
	}
	if err := s.CheckType(r.PayloadType); err != nil {
		return r, err
	}
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.enqueue(ctx, tx, &r) })
	return r, err
}

// enqueue begins a new turn, so that an ingestion under way does not record its result.
func (s *Store) enqueue(ctx context.Context, tx *postgres.Tx, r *Record) error {
	r.State, r.Outcome, r.IngestedAt, r.Attempts = Queued, "", time.Time{}, 0
	err := tx.NewRaw(`
		UPDATE file_entries SET payload_type = ?, state = ?, outcome = '', ingested_at = NULL, attempts = 0, due_at = ?, turn = turn + 1
		WHERE id = ? RETURNING turn`, r.PayloadType, Queued, s.Now(), r.ID).Scan(ctx, &r.Turn)
	if err != nil {
		return postgres.Found(err, "file")
	}
	return s.Queue.Add(ctx, tx, r.job())
}

// Sweep queues the ingestions that are due, a bounded number for each tenant.
func (s *Store) Sweep(ctx context.Context) error {
	var due []Record
	err := s.DB.NewRaw(`
		SELECT id, tenant_id, provider, turn FROM (
			SELECT *, row_number() OVER (PARTITION BY tenant_id ORDER BY due_at, id) AS place FROM file_entries WHERE due_at <= ?) due
		WHERE place <= ? AND `+lease.Free, s.Now(), sweepShare, leasePrefix).Scan(ctx, &due)
	if err != nil || len(due) == 0 {
		return err
	}
	jobs := make([]river.JobArgs, len(due))
	for i, r := range due {
		jobs[i] = r.job()
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.Queue.Add(ctx, tx, jobs...) })
}

// Ingest runs a file's decoder, if that is due, and records what came of it.
func (s *Store) Ingest(ctx context.Context, id uuid.UUID) error {
	err := lease.Hold(ctx, s.DB, leasePrefix+id.String(), func(held context.Context, _ *lease.Lease) error {
		var r Record
		err := s.DB.NewRaw(`
			UPDATE file_entries SET turn = turn + 1, attempts = attempts + 1 WHERE id = ? AND due_at <= ?
			RETURNING turn`, id, s.Now()).Scan(held, &r.Turn)
		if err != nil {
			return postgres.Found(err, "file")
		}
		if err := s.DB.NewSelect().Model(&r).Where("id = ? AND turn = ?", id, r.Turn).Scan(held); err != nil {
			return postgres.Found(err, "file")
		}
		summary, err := s.decode(held, r)
		return s.record(held, r, summary, err)
	})
	if errors.Is(err, lease.ErrTaken) || fault.KindOf(err) == fault.NotFound {
		return nil // someone else has it, or it is done or deleted
	}
	return err
}

func (s *Store) decode(ctx context.Context, r Record) (_ string, err error) {
	defer fault.Recover(&err)
	ingester, known := s.Ingesters[r.PayloadType]
	switch {
	case !known:
		return "", s.CheckType(r.PayloadType)
	case r.Attempts > maxAttempts:
		return "", fault.New(fault.Invalid, "ingestion was cut off %d times", maxAttempts)
	case r.Size > ingester.MaxBytes:
		return "", fault.New(fault.TooLarge, "the file is larger than the %d MiB that can be decoded as %s", ingester.MaxBytes>>20, r.PayloadType)
	case r.Size == 0:
		return "no data: the reply is empty", nil
	}
	data := bytes.NewBuffer(make([]byte, 0, r.Size+bytes.MinRead))
	if err := s.Copy(ctx, data, r); err != nil {
		return "", err
	}
	return ingester.Ingest(ctx, r, data.Bytes())
}

func (s *Store) record(ctx context.Context, r Record, outcome string, cause error) error {
	now := s.Now()
	state, ended, due := Ingested, &now, (*time.Time)(nil)
	if cause != nil {
		state, outcome = Failed, cause.Error()
		kind := fault.KindOf(cause)
		if kind == fault.Internal {
			outcome = "an internal error, which the log shows under this file's id"
		}
		if (kind == fault.Internal || kind == fault.Unavailable) && r.Attempts < maxAttempts {
			state, ended, due = Queued, nil, new(now.Add(time.Duration(r.Attempts*r.Attempts)*time.Minute))
		}
		s.Log.WarnContext(ctx, "a file was not ingested", "file", r.ID, "trace", r.TraceID, "state", state, "error", cause)
	} else {
		s.Log.InfoContext(ctx, "a file was ingested", "file", r.ID, "trace", r.TraceID)
	}
	_, err := s.DB.ExecContext(ctx, "UPDATE file_entries SET state = ?, outcome = ?, ingested_at = ?, due_at = ? WHERE id = ? AND turn = ?",
		state, fmt.Sprintf("%.2000s", fault.Storable(outcome)), ended, due, r.ID, r.Turn)
	return err
}
