package market

// zoneNames gives the name of a bidding zone by its EIC code.
//
//nolint:misspell // codes, not words
var zoneNames = map[string]string{
	"10YCZ-CEPS-----N": czech, "10YSK-SEPS-----K": "SK", "10YPL-AREA-----S": "PL", "10YHU-MAVIR----U": "HU",
	"10YAT-APG------L": "AT", "10Y1001A1001A82H": "DE-LU", "10YNL----------L": "NL", "10YBE----------2": "BE",
	"10YFR-RTE------C": "FR", "10YCH-SWISSGRIDZ": "CH", "10YES-REE------0": "ES", "10YPT-REN------W": "PT",
	"10Y1001A1001A73I": "IT-North", "10YSI-ELES-----O": "SI", "10YHR-HEP------M": "HR", "10YCS-SERBIATSOV": "RS",
	"10YRO-TEL------P": "RO", "10YCA-BULGARIA-R": "BG", "10YGR-HTSO-----Y": "GR", "10YFI-1--------U": "FI",
	"10YDK-1--------W": "DK1", "10YDK-2--------M": "DK2", "10YNO-1--------2": "NO1", "10YNO-2--------T": "NO2",
	"10YNO-3--------J": "NO3", "10YNO-4--------9": "NO4", "10Y1001A1001A48H": "NO5", "10Y1001A1001A44P": "SE1",
	"10Y1001A1001A45N": "SE2", "10Y1001A1001A46L": "SE3", "10Y1001A1001A47J": "SE4", "10Y1001A1001A39I": "EE",
	"10YLV-1001A00074": "LV", "10YLT-1001A0008Q": "LT",
}
