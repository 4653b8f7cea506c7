package tenant

import (
	"bytes"
	"context"
	"fmt"
	"image"
	_ "image/jpeg" // a format of logos
	"image/png"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // a format of logos

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// The limits of an uploaded logo.
const (
	MaxLogoSize = 512 << 10 // bytes
	MaxLogoSide = 3000      // pixels
)

// A logo is kept at no more than three times the size at which pages show it.
const keptWidth, keptHeight = 768, 144

// LogoPath returns the public address of the tenant's logo, below the installation's, or "" if it has none.
func (t Tenant) LogoPath() string {
	if t.LogoID == uuid.Nil {
		return ""
	}
	return "/logos/" + t.LogoID.String()
}

// SetLogo replaces the tenant's logo with a PNG, JPEG or WebP picture. Only its pixels are kept.
func (s *Service) SetLogo(ctx context.Context, t ID, file []byte) error {
	picture, err := redraw(file)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, "INSERT INTO logos VALUES (?, ?, ?) ON CONFLICT (tenant_id) DO UPDATE SET id = excluded.id, png = excluded.png", t, uuid.New(), picture)
	return err
}

func redraw(file []byte) ([]byte, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(file))
	switch {
	case len(file) > MaxLogoSize:
		return nil, fault.OnField(fault.TooLarge, "file", "a logo must be at most %d KiB", MaxLogoSize>>10)
	case err != nil || !slices.Contains([]string{"png", "jpeg", "webp"}, format):
		return nil, fault.OnField(fault.Invalid, "file", "a logo must be a PNG, JPEG or WebP picture")
	case max(size.Width, size.Height) > MaxLogoSide:
		return nil, fault.OnField(fault.Invalid, "file", "a logo must be at most %d pixels wide and high", MaxLogoSide)
	}
	original, _, err := image.Decode(bytes.NewReader(file))
	if err != nil || original.Bounds().Empty() {
		return nil, fault.OnField(fault.Invalid, "file", "the picture is damaged or animated; save it again as a still picture")
	}
	width, height := float64(size.Width), float64(size.Height)
	scale := min(1, keptWidth/width, keptHeight/height)
	kept := image.NewNRGBA(image.Rect(0, 0, max(1, int(width*scale)), max(1, int(height*scale))))
	draw.BiLinear.Scale(kept, kept.Bounds(), original, original.Bounds(), draw.Src, nil)
	var out bytes.Buffer
	if err := png.Encode(&out, kept); err != nil {
		return nil, fmt.Errorf("encode a logo: %w", err)
	}
	return out.Bytes(), nil
}

// RemoveLogo leaves the tenant without a logo.
func (s *Service) RemoveLogo(ctx context.Context, t ID) error {
	_, err := s.db.ExecContext(ctx, "DELETE FROM logos WHERE tenant_id = ?", t)
	return err
}

// Logo returns a logo as PNG, to anyone who knows its id.
func (s *Service) Logo(ctx context.Context, id uuid.UUID) (picture []byte, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT png FROM logos WHERE id = ?", id).Scan(&picture)
	return picture, postgres.Found(err, "logo")
}
