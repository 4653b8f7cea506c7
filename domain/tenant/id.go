package tenant

import "github.com/google/uuid"

// ID names a tenant.
type ID = uuid.UUID
