package supplier

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// example is a GraphQL-like service. All its errors come with status 200, and its sessions and links to files last an hour.
func (s *Supplier) example(mux *http.ServeMux) {
	mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) { web.JSON(w, http.StatusOK, s.graphQL(w, r)) })
	pdf := s.download(http.StatusAccepted, "application/pdf", Invoice.PDF)
	mux.HandleFunc("GET /files/{id}", func(w http.ResponseWriter, r *http.Request) {
		if expires, _ := number(r, "expires", 0); int64(expires) < s.now().Unix() {
			refuse(w, http.StatusForbidden, "the link has expired")
			return
		}
		pdf(w, r)
	})
}

func graphError(code, message string) object {
	return object{"data": nil, "errors": []object{{"message": message, "extensions": object{"code": code}}}}
}

func (s *Supplier) graphQL(w http.ResponseWriter, r *http.Request) object {
	var request struct {
		Query     string
		Variables struct {
			Key, Account, Since string
			After               *string
		}
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, web.MaxBody)).Decode(&request)
	v := request.Variables
	since, ok := instant(v.Since, time.DateOnly)
	offset := 0
	if v.After != nil && err == nil {
		_, err = fmt.Sscanf(*v.After, `row "%d"`, &offset)
	}
	switch login := strings.Contains(request.Query, "login("); {
	case err != nil, !ok, offset < 0, r.Header.Get("Content-Type") != "application/json", !login && !strings.Contains(request.Query, "bills("):
		return graphError("BAD_REQUEST", "The request or its cursor is malformed.")
	case login && v.Key != ExampleKey:
		return graphError("BAD_KEY", "The API key is wrong.")
	case login:
		return object{"data": object{"login": object{"token": s.startSession(time.Hour)}}}
	case !s.inSession(r.Header.Get("X-Session"), "Session "):
		return graphError("SESSION_EXPIRED", "The session has expired.")
	case v.Account != ExampleAccount:
		return graphError("NOT_FOUND", "There is no such account.")
	}
	page, more := s.page(s.since(since, func(i Invoice) time.Time { return i.Issued }), offset)
	edges := []object{}
	for _, i := range page {
		edges = append(edges, object{"node": object{
			"id": strconv.Itoa(i.id()), "reference": i.Number, "type": map[Kind]string{"": "INVOICE", CreditNote: "CREDIT_NOTE", ProForma: "ESTIMATE"}[i.Kind],
			"issuedAt": i.Issued.Format(time.RFC3339), "from": i.Month.Format(time.DateOnly), "to": i.lastDay().Format(time.DateOnly),
			"supplyPoint": i.DeliveryPoint, "kwh": i.KWh, "netPence": i.NetCents, "grossPence": i.GrossCents(),
			"pdf": s.link(r, fmt.Sprintf("/files/%d?expires=%d", i.id(), s.now().Add(time.Hour).Unix())),
		}})
	}
	return object{"data": object{"bills": object{"edges": edges, "pageInfo": object{"hasNextPage": more, "endCursor": fmt.Sprintf(`row "%d"`, offset+len(page))}}}}
}
