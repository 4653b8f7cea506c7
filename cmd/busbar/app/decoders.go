package app

import (
	"github.com/busbar-energy/busbar/connectors/einvoice"
	"github.com/busbar-energy/busbar/connectors/market/cnb"
	"github.com/busbar-energy/busbar/connectors/market/entsoe"
	"github.com/busbar-energy/busbar/connectors/market/ote"
	"github.com/busbar-energy/busbar/connectors/market/tennet"
	"github.com/busbar-energy/busbar/connectors/region/datadis"
	"github.com/busbar-energy/busbar/connectors/region/enedis"
	"github.com/busbar-energy/busbar/connectors/region/energinet"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
)

// The payload types, by what they hold.
var (
	MeterDecoders = meter.Decoders{"green-button": espi.Decode, "enedis": enedis.Decode, "energinet": energinet.Decode, "datadis": datadis.Decode}
	PriceDecoders = map[string]price.Decoder{"ote-electricity": ote.Electricity, "ote-gas": ote.Gas, "cnb": cnb.Rates, "entsoe": entsoe.Prices, "tennet": tennet.Decode}
)

// InvoiceDecoder reads every format of invoice.
var InvoiceDecoder invoice.Decoder = einvoice.Decode

// InvoiceType is the payload type of every format of invoice.
const InvoiceType = "invoice"
