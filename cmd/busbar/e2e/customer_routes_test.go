package e2e

import "maps"

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /logos/:token": {},
		"POST /region-connectors/:region/authorization-callback": {},

		"GET /permissions/import":     {access: admin},
		"POST /permissions/import":    {access: admin},
		"POST /v1/permissions/import": {access: writeKey},

		"GET /brand":            {access: admin},
		"POST /brand":           {access: admin},
		"POST /brand/remove":    {access: admin},
		"GET /v1/brand":         {access: readKey},
		"POST /v1/brand/logo":   {access: writeKey},
		"DELETE /v1/brand/logo": {access: writeKey},

		"GET /connections/:id/loans":                {access: operator, record: aConnection},
		"POST /connections/:id/loans":               {access: operator, record: aConnection},
		"GET /v1/external-connectors/:id/loans":     {access: operatorKey, record: aConnection},
		"POST /v1/external-connectors/:id/lend":     {access: operatorKey, record: aConnection, body: `{"tenant":"x"}`},
		"POST /v1/external-connectors/:id/withdraw": {access: operatorKey, record: aConnection, body: `{"tenant":"x"}`},
	})
}
