package readingfile

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Status says how far an Upload is.
type Status string

// The statuses.
const (
	Draft   Status = "draft" // it waits for answers, or for the word to begin
	Running Status = "running"
	Done    Status = "done"
	Failed  Status = "failed"
)

const (
	keptFor       = 30 * 24 * time.Hour
	previewSeries = 50
	previewPoints = 8
)

// Upload is a file on its way from the preview to the store.
type Upload struct {
	bun.BaseModel `bun:"table:reading_uploads"`

	ID        uuid.UUID `bun:",pk"`
	TenantID  tenant.ID
	FileID    uuid.UUID
	Name      string
	CreatedAt time.Time
	Mapping   string  // the name of the one that gave the answers
	Answers   Answers `bun:"type:jsonb"`
	Preview   Preview `bun:"type:jsonb"`
	Status    Status
	Cause     string // why it cannot be read as answered, or has failed

	Total, Added, Corrected, Unchanged int // readings

	DueAt          time.Time `bun:",nullzero"`
	Turn, Attempts int
}

// Stored returns how many readings are done.
func (u Upload) Stored() int { return u.Added + u.Corrected + u.Unchanged }

// Ready reports whether nothing stands in the way of the import.
func (u Upload) Ready() bool { return u.Cause == "" && len(u.Preview.Questions) == 0 }

// Preview is how a file is read.
type Preview struct {
	Findings
	SeriesCount int           `json:"seriesCount"`
	Series      []Outline     `json:"series"` // the first few
	Points      []meter.Point `json:"points"` // the first few of the first
}

// Outline sums up a series.
type Outline struct {
	Meter      string           `json:"meter"`
	TimeZone   string           `json:"timeZone"`
	Quantity   meter.Quantity   `json:"quantity"`
	Direction  meter.Direction  `json:"direction"`
	Resolution meter.Resolution `json:"resolution"`
	From       time.Time        `json:"from"`
	To         time.Time        `json:"to"`
	Count      int              `json:"count"`
	Sum        decimal.Decimal  `json:"sum"`
}

// preview reads the file with the upload's answers. What stops that is its Cause, which other answers may remove.
func (s *Service) preview(ctx context.Context, u *Upload, f File) error {
	result, err := s.read(ctx, u.TenantID, f, u.Answers)
	if u.Cause = ""; err != nil {
		if kind := fault.KindOf(err); kind == fault.Internal || kind == fault.TooLarge {
			return err
		}
		u.Cause = err.Error()
	}
	u.Total, u.Preview = 0, Preview{Findings: result.Findings, SeriesCount: len(result.Series)}
	for i, series := range result.Series {
		points := series.Points
		if u.Total += len(points); i == 0 {
			u.Preview.Points = points[:min(len(points), previewPoints)]
		}
		if i < previewSeries {
			o := Outline{
				Meter: series.Meter.Identifier, TimeZone: series.Meter.TimeZone, Quantity: series.Quantity, Direction: series.Direction,
				Resolution: series.Resolution, From: points[0].Start, To: points[len(points)-1].End, Count: len(points),
			}
			for _, p := range points {
				o.Sum = o.Sum.Add(p.Value)
			}
			u.Preview.Series = append(u.Preview.Series, o)
		}
	}
	return nil
}

// Receive keeps a file as a draft. If the named or recognised mapping settles everything, its import begins.
func (s *Service) Receive(ctx context.Context, t tenant.ID, name string, data []byte, mapping string) (u Upload, err error) {
	f, err := Open(data)
	if err != nil {
		return u, err
	}
	m, err := s.choose(ctx, t, mapping, f)
	if err != nil {
		return u, err
	}
	u = Upload{ID: postgres.NewID(), TenantID: t, CreatedAt: s.Now(), Mapping: m.Name, Answers: m.Answers, Status: Draft}
	if err := s.preview(ctx, &u, f); err != nil {
		return u, err
	}
	content, err := s.Files.Write(ctx, t, bytes.NewReader(data))
	if err != nil {
		return u, err
	}
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		r, err := s.Files.Add(ctx, tx, content, file.Details{Owner: u.ID, Name: name, Provider: "upload", Path: "meters/import"})
		if err != nil {
			return err
		}
		if u.FileID, u.Name = r.ID, r.Name; m.Name != "" && u.Ready() {
			err = s.begin(ctx, tx, &u)
		}
		if err == nil {
			_, err = tx.NewInsert().Model(&u).Exec(ctx)
		}
		return err
	})
	return u, err
}

var errBegun = fault.New(fault.Conflict, "this import has already begun")

// Answer reads a draft again with these answers. With begin, and if nothing is left open, its import begins, and
// the answers become the mapping saveAs unless that is empty.
func (s *Service) Answer(ctx context.Context, t tenant.ID, id uuid.UUID, answers Answers, begin bool, saveAs string) (Upload, error) {
	u, err := s.Upload(ctx, t, id)
	if err != nil {
		return u, err
	}
	if u.Status != Draft {
		return u, errBegun
	}
	if u.Answers, err = answers.checked(); err != nil {
		return u, err
	}
	f, err := s.open(ctx, u)
	if err == nil {
		err = s.preview(ctx, &u, f)
	}
	if begin = begin && u.Ready(); err == nil && begin && strings.TrimSpace(saveAs) != "" {
		var m Mapping
		m, err = s.SaveMapping(ctx, t, Mapping{Name: saveAs, Header: f.Header(), Answers: u.Answers})
		u.Mapping = m.Name
	}
	if err != nil {
		return u, err
	}
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if begin {
			if err := s.begin(ctx, tx, &u); err != nil {
				return err
			}
		}
		err := postgres.Found(postgres.Touched(tx.NewUpdate().Model(&u).WherePK().Where("status = ?", Draft).Exec(ctx)), "draft")
		if fault.KindOf(err) == fault.NotFound {
			return errBegun
		}
		return err
	})
	return u, err
}

func (s *Service) begin(ctx context.Context, tx *postgres.Tx, u *Upload) error {
	u.Status, u.DueAt = Running, s.Now()
	return s.Queue.Add(ctx, tx, u.job())
}

func (s *Service) open(ctx context.Context, u Upload) (File, error) {
	r, err := s.Files.Get(ctx, u.TenantID, u.FileID)
	if fault.KindOf(err) == fault.NotFound {
		return File{}, fault.New(fault.Conflict, "the file has been deleted; upload it again")
	} else if err != nil {
		return File{}, err
	}
	data := bytes.NewBuffer(make([]byte, 0, r.Size+bytes.MinRead))
	if err := s.Files.Copy(ctx, data, r); err != nil {
		return File{}, err
	}
	return Open(data.Bytes())
}

// Upload returns one upload.
func (s *Service) Upload(ctx context.Context, t tenant.ID, id uuid.UUID) (u Upload, err error) {
	err = s.DB.NewSelect().Model(&u).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return u, postgres.Found(err, "import")
}

// Uploads returns a page of the tenant's uploads, newest first.
func (s *Service) Uploads(ctx context.Context, t tenant.ID, p postgres.Paging) (postgres.Page[Upload], error) {
	return postgres.NewestFirst(ctx, s.DB.NewSelect().Where("tenant_id = ?", t), p, func(u Upload) uuid.UUID { return u.ID })
}

// Prune removes old uploads, with the files of those that never ended.
func (s *Service) Prune(ctx context.Context) error {
	var gone []Upload
	err := s.DB.NewRaw("DELETE FROM reading_uploads WHERE created_at < ? AND due_at IS NULL RETURNING tenant_id, file_id", s.Now().Add(-keptFor)).Scan(ctx, &gone)
	for _, u := range gone {
		err = errors.Join(err, s.deleteFile(ctx, u))
	}
	return err
}

func (s *Service) deleteFile(ctx context.Context, u Upload) error {
	if err := s.Files.Delete(ctx, u.TenantID, u.FileID); fault.KindOf(err) != fault.NotFound {
		return err
	}
	return nil
}
