package app

import (
	"github.com/busbar-energy/busbar/connectors/smtp"
	"github.com/busbar-energy/busbar/domain/attention"
	"github.com/busbar-energy/busbar/internal/queue"
)

func (a *App) attention(jobQueue *queue.Queue) *attention.Service {
	s := &attention.Service{
		DB: a.DB, Queue: jobQueue, Connections: a.Connections, Deliveries: a.Deliveries, Permissions: a.Permissions, PublicURL: a.PublicURL, Log: a.Log, Now: a.Now,
	}
	if a.SMTP.Server != "" {
		s.Mailer = smtp.Mailer{SMTP: a.SMTP}
	}
	return s
}
