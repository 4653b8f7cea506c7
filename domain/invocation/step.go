package invocation

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
	"github.com/busbar-energy/busbar/internal/trace"
)

// Queue is that of invocations.
const Queue = "invocations"

const (
	leasePrefix = "invocation "
	// maxFailures is how often in a row a piece may fail for a cause that can pass.
	maxFailures = 8
	// sweepBatch bounds the jobs that one sweep queues for one connection.
	sweepBatch = 16
)

// StepArgs is the job that takes an invocation's next step.
type StepArgs struct{ queue.Step }

// Kind names the job.
func (StepArgs) Kind() string { return "invocation.step" }

func (v *Invocation) nextStep() StepArgs {
	return StepArgs{queue.Step{ID: v.ID, Turn: v.Turn, Tenant: v.TenantID, Provider: v.ProviderID, Queue: Queue}}
}

// reply is what a call brought, ready to be committed.
type reply struct {
	call    uuid.UUID
	content file.Content // zero if there is no data
	details file.Details
}

// Step makes an invocation's next call if that is due, or ends it after its last. Repeating it, also at the same time, is safe.
func (s *Service) Step(ctx context.Context, id uuid.UUID) error {
	err := lease.Hold(ctx, s.deps.DB, leasePrefix+id.String(), func(ctx context.Context, held *lease.Lease) error {
		var v Invocation
		if err := s.deps.DB.NewRaw("UPDATE invocations SET turn = turn + 1 WHERE id = ? AND due_at <= ? RETURNING *", id, s.deps.Now()).Scan(ctx, &v); err != nil {
			return err
		}
		ctx = trace.With(ctx, v.Request.TraceID)
		var got reply
		var err error
		if v.Done < v.Pieces {
			got, err = s.fetch(ctx, &v)
		} else {
			err = s.conclude(ctx, &v)
		}
		if err != nil && errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		ctx = context.WithoutCancel(ctx) // a reply that has cost quota is worth keeping also during a shutdown
		if err != nil {
			s.setBack(ctx, &v, err)
		}
		err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
			if err := held.EndWith(ctx, tx); err != nil {
				return err
			}
			return s.commit(ctx, tx, &v, got)
		})
		if err != nil {
			s.discard(ctx, got.content)
		} else if !v.Open() {
			s.deps.Log.InfoContext(ctx, "an invocation has ended", "invocation", id, "status", v.Status, "calls", v.Done, "cause", v.Cause)
		}
		return err
	})
	if errors.Is(err, lease.ErrTaken) || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// fetch makes the call of the next piece, and moves the invocation on if it succeeds.
func (s *Service) fetch(ctx context.Context, v *Invocation) (got reply, err error) {
	defer fault.Recover(&err)
	target, err := s.deps.Connections.Open(ctx, v.TenantID, v.ConnectionID)
	if err != nil {
		return got, err
	}
	target.InRun = target.Provider.Scheduled()
	call := Call{Request: v.Request}
	if call.Path, err = connection.ParsePath(call.ResourcePath); err != nil {
		return got, &connection.Failure{Message: "the path " + err.Error()}
	}
	rest := calendar.Span{From: v.DoneUntil, To: v.RangeTo}
	if call.Resource = target.Provider.Resource(call.Path); !rest.Empty() {
		if call.Resource.Range == nil {
			return got, &connection.Failure{Message: "the provider's definition has changed, and the resource takes no range any more"}
		}
		call.Span = call.Resource.Piece(rest)
	}
	got.call, err = s.deps.Source.Fetch(ctx, target, call, func(mediaType string, body io.Reader) (err error) {
		got.details = v.details(call, mediaType)
		if got.content, err = s.deps.Files.Write(ctx, v.TenantID, body); err != nil {
			s.deps.Log.WarnContext(ctx, "a reply was not stored", "invocation", v.ID, "error", err)
		}
		return err
	})
	if err == nil {
		rest.From = call.Span.To
		v.Status, v.Cause, v.Failures, v.DueAt = Running, "", 0, s.deps.Now()
		v.Done, v.DoneUntil, v.Pieces = v.Done+1, rest.From, v.Done+1+countPieces(call.Resource, rest)
	} else {
		got = reply{}
	}
	// An estimate that cannot be made is left out.
	v.FinishAt, _ = s.deps.Connections.Estimate(ctx, target, target.Provider.Allowances(call.Path), v.Pieces-v.Done)
	return got, err
}

func (v *Invocation) details(call Call, mediaType string) file.Details {
	name := strings.Join(call.Path, "-")
	if !call.Span.Empty() {
		name += "_" + call.Span.From.In(call.Resource.Zone()).Format("2006-01-02_1504")
	}
	for _, format := range []string{"json", "xml", "csv"} {
		if strings.Contains(mediaType, format) && path.Ext(name) == "" {
			name += "." + format
		}
	}
	return file.Details{
		Owner: v.ID, Name: name, MediaType: mediaType, Tags: call.Tags, TraceID: call.TraceID, Topic: call.Topic,
		Connection: v.ConnectionID, Provider: v.ProviderID, Path: strings.Join(call.Path, "/"),
		PayloadType: file.ChooseType(call.PayloadType, call.Resource.Decoder),
	}
}

// conclude ends an invocation once its files have been through their decoder. Until then it stays due, for the next sweep.
func (s *Service) conclude(ctx context.Context, v *Invocation) error {
	files, err := s.Files(ctx, *v)
	if err != nil || slices.ContainsFunc(files, func(f file.Record) bool { return f.State == file.Queued && f.Outcome == "" }) {
		return err
	}
	if i := slices.IndexFunc(files, func(f file.Record) bool { return f.State == file.Failed }); i >= 0 {
		s.end(v, Failed, fmt.Sprintf("%s is stored, but was not ingested: %s", files[i].Name, files[i].Outcome))
	} else {
		s.end(v, Succeeded, "")
	}
	return nil
}

// setBack has an invocation wait for quota or for another try, or fail.
func (s *Service) setBack(ctx context.Context, v *Invocation, err error) {
	failure := connection.Explain(ctx, s.deps.Log, v.ID, err)
	ours := connection.FailureOf(err).Message == "" && fault.KindOf(err) == fault.Internal
	switch {
	case failure.Waiting():
		v.Cause, v.DueAt = failure.Message, failure.ResumeAt
	case (failure.Temporary || ours) && v.Failures+1 < maxFailures:
		v.Status, v.Cause, v.Failures = Running, failure.Message, v.Failures+1
		v.DueAt = s.deps.Now().Add(connection.Backoff(v.Failures, failure.RetryAfter))
		v.FinishAt = calendar.Latest(v.FinishAt, v.DueAt)
	default:
		s.end(v, Failed, failure.Message)
	}
}

func (s *Service) commit(ctx context.Context, tx *postgres.Tx, v *Invocation, got reply) error {
	if err := s.save(ctx, tx, v); err != nil || got.call == uuid.Nil {
		return err
	}
	summary := "there is no data"
	if got.content.ID != uuid.Nil {
		stored, err := s.deps.Files.Add(ctx, tx, got.content, got.details)
		if err != nil {
			return err
		}
		summary = fmt.Sprintf("stored as %s (%s)", stored.Name, humanize.IBytes(uint64(stored.Size))) //nolint:gosec // a size is not negative
	}
	return cmp.Or(connection.NoteResult(ctx, tx, got.call, connection.Result{Summary: summary}), s.deps.Queue.Add(ctx, tx, v.nextStep()))
}

func (s *Service) discard(ctx context.Context, c file.Content) {
	if c.ID != uuid.Nil {
		s.deps.Files.Discard(ctx, c)
	}
}

// Sweep fires the schedules that are due, and queues the steps that are due and not under way.
func (s *Service) Sweep(ctx context.Context) error {
	return errors.Join(s.fireDue(ctx), s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		var due []Invocation
		err := tx.NewRaw(`
			SELECT id, turn, tenant_id, provider_id FROM (
				SELECT *, row_number() OVER (PARTITION BY connection_id ORDER BY due_at, id) AS place FROM invocations WHERE due_at <= ? AND `+lease.Free+`) AS due
			WHERE place <= ? ORDER BY id`, s.deps.Now(), leasePrefix, sweepBatch).Scan(ctx, &due)
		if err != nil {
			return fmt.Errorf("find due invocations: %w", err)
		}
		jobs := make([]river.JobArgs, len(due))
		for i := range due {
			jobs[i] = due[i].nextStep()
		}
		return s.deps.Queue.Add(ctx, tx, jobs...)
	}))
}
