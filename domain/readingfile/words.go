package readingfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// A vocabulary is folded words in English, German, Czech and French.
type vocabulary map[string]bool

func wordsOf(list string) vocabulary {
	v := vocabulary{}
	for word := range strings.FieldsSeq(list) {
		v[word] = true
	}
	return v
}

func (v vocabulary) hasAny(words []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return v[w] })
}

var (
	fillerWords = wordsOf("of the in and per und der des im pro a v za de du d l la le en et par")
	timeWords   = wordsOf(`date time datetime timestamp ts day hour interval period local datum zeit uhrzeit zeitstempel zeitpunkt zeitraum tag intervall
		ortszeit lokalzeit cas den obdobi intervalu casova znacka mistni heure horodate horodatage jour periode intervalle locale cet cest mez mesz`)
	startWords = wordsOf("start starts from begin beginning startdate starttime von ab beginn anfang startzeit startdatum intervallbeginn od zacatek zacatku pocatek debut")
	endWords   = wordsOf("end ends ending to until enddate endtime bis ende endzeit enddatum intervallende do konec konce fin au")
	meterWords = wordsOf(`meter meterid identifier ean eic malo melo mpan mprn pod prm pdl cups gsrn device meteringpoint deliverypoint zahler zaehler zahlpunkt zaehlpunkt
		zahlernummer zaehlernummer zahlpunktbezeichnung marktlokation messlokation meridlo meridla merak elektromer elektromeru plynomer odbernemisto identifikator compteur identifiant pointlivraison`)
	numberWords = wordsOf("id number no nr nummer serial code kod cislo numero n")
	//nolint:misspell // French
	valueWords = wordsOf(`value values energy power active quantity amount volume load demand average mean grid wert messwert menge energie wirkenergie leistung wirkleistung wirkarbeit
		lastgang volumen hodnota mnozstvi vykon cinna cinny objem profil valeur puissance quantite moyenne`)
	consumptionWords = wordsOf(`consumption consumed import imported usage use verbrauch bezug netzbezug stromverbrauch energieverbrauch gasverbrauch wasserverbrauch
		spotreba odber consommation consommee soutirage soutiree`)
	productionWords = wordsOf("production produced export exported generation generated feed feedin einspeisung netzeinspeisung erzeugung rucklieferung vyroba dodavka pretok pretoky injection injectee produite")
	counterWords    = wordsOf("counter register cumulative reading readings index zahlerstand zaehlerstand stand stav releve")
	foreignWords    = wordsOf("price cost costs tariff rate co2 max maximum min minimum preis kosten cena naklady prix cout montant eur czk kc usd gbp chf temperature temperatur teplota")
	totalWords      = wordsOf("total totals subtotal sum average mean minimum maximum min max summe gesamt gesamtsumme zwischensumme tagessumme mittelwert durchschnitt celkem soucet suma prumer somme totaux moyenne")
	blankWords      = wordsOf("na nan null none nv nd ka")

	// namedRoles are by a whole heading.
	namedRoles = map[string]vocabulary{
		roleName:       wordsOf("name metername bezeichnung nazev nom"),
		roleUnit:       wordsOf("unit units uom einheit jednotka mj unite"),
		roleDirection:  wordsOf("direction flow flowdirection richtung energierichtung smer sens"),
		roleQuality:    wordsOf("quality status qualitat kvalita qualite statut"),
		roleEnergyType: wordsOf("energytype commodity sparte medium komodita fluide"),
		roleTimeZone:   wordsOf("timezone tz zeitzone casovepasmo fuseauhoraire"),
	}
	// qualityWords run from worst to best, as the worst in a cell counts.
	qualityWords = []struct {
		quality meter.Quality
		words   vocabulary
	}{
		{meter.Questionable, wordsOf("questionable invalid missing not nicht non")},
		{meter.Estimated, wordsOf("estimated estimate e ersatzwert geschatzt odhad odhadnuta nahradni estime estimee")},
		{meter.Adjusted, wordsOf("adjusted corrected korrigiert opraveno corrige corrigee")},
		{meter.Measured, wordsOf("measured actual valid ok a w wahrer gemessen namerena namereno platna mesure mesuree reel reelle")},
	}
)

var (
	wordForm  = regexp.MustCompile(`[\pL\pM\d³]+`)
	camelHump = regexp.MustCompile(`(\p{Ll}{3})(\p{Lu})`)
)

// split returns a text's folded words.
func split(text string) []string {
	words := wordForm.FindAllString(camelHump.ReplaceAllString(text, "$1 $2"), -1)
	for i, word := range words {
		words[i] = spelled.Fold(word)
	}
	return words
}

var (
	importMark = regexp.MustCompile(`(?:^|[\s(\[])(?:\+A\b|A\+)|\b(?:1-[01]:)?1\.(?:8|29)\.0\b`)
	exportMark = regexp.MustCompile(`(?:^|[\s(\[])(?:-A\b|A-(?:$|[\s)\]]))|\b(?:1-[01]:)?2\.(?:8|29)\.0\b`)
)

// directionOf returns the direction that a heading or cell names, or "".
func directionOf(text string) meter.Direction {
	words := split(text)
	in, out := consumptionWords.hasAny(words) || importMark.MatchString(text), productionWords.hasAny(words) || exportMark.MatchString(text)
	switch {
	case slices.Contains(words, "net"), slices.Contains(words, "saldo"):
		return meter.Net
	case in && !out:
		return meter.Consumption
	case out && !in:
		return meter.Production
	}
	return ""
}

// A unit says how a value becomes an amount of its quantity.
type unit struct {
	name     string
	quantity meter.Quantity
	shift    int32 // the power of ten
	perHour  bool  // the value is a mean over the interval
}

var units = []unit{
	{"kWh", meter.ActiveEnergy, 0, false}, {"kW", meter.ActiveEnergy, 0, true},
	{"Wh", meter.ActiveEnergy, -3, false}, {"W", meter.ActiveEnergy, -3, true},
	{"MWh", meter.ActiveEnergy, 3, false}, {"MW", meter.ActiveEnergy, 3, true},
	{"kvarh", meter.ReactiveEnergy, 0, false}, {"kvar", meter.ReactiveEnergy, 0, true},
	{"kVAh", meter.ApparentEnergy, 0, false}, {"kVA", meter.ApparentEnergy, 0, true},
	{"m3", meter.Volume, 0, false}, {"m3/h", meter.Volume, 0, true},
}

// unitNamed returns nil for what is no unit.
func unitNamed(text string) *unit {
	text = strings.Replace(strings.Trim(text, "()[]. "), "³", "3", 1)
	if i := slices.IndexFunc(units, func(u unit) bool { return strings.EqualFold(u.name, text) }); i >= 0 {
		return &units[i]
	}
	return nil
}

func unitOptions() (options []Option) {
	for _, u := range units {
		label := u.name
		if u.perHour {
			label += ", the mean of the interval"
		}
		options = append(options, Option{u.name, label})
	}
	return options
}

// meanPlaces is where the amount of a mean is rounded, as a twelfth of an hour has no exact decimal.
const meanPlaces = 9

func (u *unit) amount(value decimal.Decimal, seconds int64) decimal.Decimal {
	if u.shift != 0 {
		value = value.Shift(u.shift)
	}
	if u.perHour {
		return value.Mul(decimal.NewFromInt(seconds)).DivRound(decimal.NewFromInt(3600), meanPlaces)
	}
	return value
}
