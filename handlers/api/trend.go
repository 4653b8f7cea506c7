package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

// TrendsPath is where gateways push.
const TrendsPath = "/trends"

// keyFor is how long a pushing key is remembered. Its revocation still holds at once: the commit checks it.
const keyFor = time.Minute

type rememberedKey struct {
	tenant.Key
	until time.Time
}

type trends struct {
	tenants *tenant.Service
	pushes  *push.Service
	keys    sync.Map // of rememberedKey, by token
}

// Trends registers the routes of pushed readings. They bypass huma, which would hold and check each body whole.
func Trends(e *echo.Echo, tenants *tenant.Service, pushes *push.Service) {
	t := &trends{tenants: tenants, pushes: pushes}
	e.POST(TrendsPath, t.accept)
	e.GET(TrendsPath+"/:id", func(c echo.Context) error {
		key, err := bearerKey(c, tenants)
		if err != nil {
			return err
		}
		receipt, err := pushes.Receipt(c.Request().Context(), key.TenantID, c.Param("id"))
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, receipt)
	})
}

func (t *trends) key(c echo.Context) (tenant.Key, error) {
	header := c.Request().Header.Get("Authorization")
	if known, ok := t.keys.Load(header); ok && time.Now().Before(known.(rememberedKey).until) {
		c.Set(Keyed, true)
		return known.(rememberedKey).Key, nil
	}
	t.keys.Delete(header)
	key, err := bearerKey(c, t.tenants)
	switch {
	case err != nil:
		return key, err
	case key.Access == tenant.ReadOnly:
		return key, errReadOnly
	}
	if err = tenantKeys.check(key.TenantID); err == nil && len(header) < 100 {
		t.keys.Store(header, rememberedKey{key, time.Now().Add(keyFor)})
	}
	return key, err
}

func (t *trends) accept(c echo.Context) error {
	key, err := t.key(c)
	if err != nil {
		return err
	}
	request, err := readTrends(c)
	if err != nil {
		return err
	}
	id, err := t.pushes.Accept(c.Request().Context(), key, request)
	if fault.KindOf(err) == fault.Throttled {
		c.Response().Header().Set(echo.HeaderRetryAfter, "5")
	}
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, TrendsPath+"/"+id)
	return c.JSONBlob(http.StatusAccepted, fmt.Appendf(nil, `{"id":"%s","trends":%d,"values":%d}`+"\n", id, request.Trends, request.Values))
}

func readTrends(c echo.Context) (request push.Request, err error) {
	body := c.Request().Body
	switch encoding := strings.ToLower(c.Request().Header.Get(echo.HeaderContentEncoding)); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		if body, err = gzip.NewReader(body); err == nil {
			body = http.MaxBytesReader(c.Response().Writer, body, web.MaxTrends)
		}
	default:
		return request, echo.NewHTTPError(http.StatusUnsupportedMediaType, "Content-Encoding must be gzip, or be left out")
	}
	if err == nil {
		request, err = push.Parse(body)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge && fault.KindOf(err) == fault.Internal {
		return request, fault.New(fault.Unsupported, "the body cannot be read: %v", err)
	}
	return request, err
}
