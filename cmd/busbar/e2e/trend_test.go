package e2e

import "maps"

func init() {
	maps.Copy(rules, map[string]rule{
		"POST /trends":    {access: writeKey, body: "[]"},
		"GET /trends/:id": {access: readKey, record: aReceipt},
	})
}

const aReceipt = "SELECT id || '-0' FROM push_receipts WHERE tenant_id = ?"
