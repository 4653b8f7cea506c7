package app

import (
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/handlers"
	"github.com/busbar-energy/busbar/handlers/admin"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/customer"
	"github.com/busbar-energy/busbar/handlers/eddie"
	"github.com/busbar-energy/busbar/handlers/web"
)

func (a *App) routes() *echo.Echo {
	e := handlers.NewRouter(a.Log, a.DB.Pool.Ping)
	e.Use(web.RecordActivity(a.Activity, a.Log))
	customer.Register(e, a.Tenants, a.Permissions, web.RateLimit(a.DB, a.Now, "notifications", eddie.RequestsPerMinute))

	a.eddiePublicRoutes(e)
	a.eddieManagementRoutes(e)

	api.Trends(e, a.Tenants, a.Pushes)
	v1 := api.New(e, a.Tenants, a.Log)
	v1.Permissions(a.Permissions, a.Now)
	v1.PermissionImports(a.Permissions)
	v1.Approvals(a.Permissions)
	v1.Commands(a.Permissions)
	v1.Customers(a.Permissions)
	v1.Health(a.Permissions)
	v1.Attention(a.Attention)
	v1.DataNeeds(a.Permissions)
	v1.Meters(a.Meters, a.Permissions)
	v1.ReadingFiles(a.Meters, MeterDecoders, a.ReadingFiles)
	v1.DataSources(a.Pushes)
	v1.Prices(a.Prices)
	v1.Findings(a.Audits)
	v1.Tariffs(a.Costs, a.Meters)
	v1.Costs(a.Costs)
	v1.Invoices(a.Invoices, a.Meters, InvoiceDecoder)
	v1.Suppliers(a.Invoices)
	v1.Providers(a.Connections, a.Prices, a.Billing)
	v1.Billing(a.Billing)
	v1.Connectors(a.Connections, a.driver, a.Events)
	v1.Destinations(a.Deliveries)
	v1.Calls(a.Connections, a.Permissions)
	v1.Files(a.Files)
	v1.Invocations(a.Invocations)
	v1.Schedules(a.Invocations)
	v1.Events(a.Events)
	v1.Access(a.Tenants, a.PublicURL)
	v1.Activity(a.Activity)
	v1.Origins(a.Tenants)
	v1.Brand(a.Tenants)
	v1.Loans(a.Connections, a.Tenants)

	site := admin.New(e, a.Tenants, a.Key, a.PublicURL)
	site.SignIn()
	site.Dashboard(a.Permissions, a.Connections, a.Meters, a.Prices, a.Invoices, a.Deliveries, a.Pushes, a.Audits)
	site.Permissions(a.Permissions, a.Connections, a.Now)
	site.ConsentLinks(a.Permissions)
	site.PermissionImports(a.Permissions)
	site.Approvals(a.Permissions)
	site.Commands(a.Permissions)
	site.Customers(a.Permissions)
	site.Health(a.Permissions)
	site.Attention(a.Attention)
	site.DataNeeds(a.Permissions)
	site.Meters(a.Meters, a.Permissions)
	site.ReadingFiles(a.Meters, MeterDecoders, a.ReadingFiles)
	site.DataSources(a.Pushes, a.Meters)
	site.Prices(a.Prices, a.Now)
	site.Findings(a.Audits, a.Invoices, a.Meters)
	site.Invoices(a.Invoices, a.Meters, a.Connections, a.Audits, InvoiceDecoder, a.Log)
	site.Tariffs(a.Costs, a.Meters, a.Prices)
	site.Costs(a.Costs, a.Meters, a.Now)
	site.Suppliers(a.Invoices)
	site.Providers(a.Connections, a.Prices, a.Billing, catalogue.Example, catalogue.ExampleSupplier)
	site.Connections(a.Connections, a.driver, a.Permissions, a.Billing, a.Events, a.SandboxURL)
	site.Destinations(a.Deliveries, a.Connections)
	site.DeadLetters(a.Deliveries)
	site.Calls(a.Connections, a.Permissions)
	site.Files(a.Files)
	site.Invocations(a.Invocations)
	site.Schedules(a.Invocations)
	site.Events(a.Events)
	site.Users()
	site.Keys()
	site.Activity(a.Activity)
	site.Button(a.Permissions)
	site.Brand()
	site.Loans(a.Connections)
	site.Tenants()
	a.jobRoutes(site, v1)
	site.APIDocs(v1.OpenAPI())
	return e
}
