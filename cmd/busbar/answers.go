package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/internal/fault"
)

// answerFlags are readingfile.Answers as flags.
type answerFlags struct {
	Meter       string `placeholder:"ID" help:"The meter, if the file names none."`
	Layout      string `placeholder:"columns" help:"Says that each column of values is a meter, named by its heading."`
	TimeZone    string `placeholder:"ZONE" help:"The IANA zone of local times, and of new meters."`
	Unit        string `placeholder:"UNIT" help:"The unit of the values, such as kWh, kW or m3."`
	Stamps      string `placeholder:"WHICH" help:"Whether a time is the start or the end of its interval."`
	Interval    string `placeholder:"LENGTH" help:"The length of an interval, such as PT15M; or between, for the time between two rows."`
	DateOrder   string `placeholder:"ORDER" help:"day-first or month-first."`
	DecimalMark string `placeholder:"MARK" help:"point or comma."`
	EndDate     string `placeholder:"RULE" help:"Whether an end date is included in its period or excluded."`
	Values      string `placeholder:"KIND" help:"interval for amounts, or counter for states."`
	EnergyType  string `placeholder:"TYPE" help:"The energy type of new meters."`

	Columns map[string]string `placeholder:"HEADING=ROLE" help:"The role of a column, such as start, meter, production or ignore. Can be repeated."`
}

// tableFlags settle what a table of readings leaves open.
type tableFlags struct {
	Answers     answerFlags `embed:""`
	MappingFile string      `placeholder:"FILE" help:"A mapping in JSON, as the API gives it. The flags above go before its answers."`
}

func (f tableFlags) answers() (readingfile.Answers, error) {
	var mapping struct {
		ID, Name string
		Header   []string
		Answers  readingfile.Answers
	}
	if f.MappingFile != "" {
		data, err := readFile(f.MappingFile)
		if err == nil {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.DisallowUnknownFields()
			err = decoder.Decode(&mapping)
		}
		if err != nil {
			return readingfile.Answers{}, fmt.Errorf("%s is no mapping such as {\"answers\": {\"unit\": \"kW\"}}: %w", f.MappingFile, err)
		}
	}
	return readingfile.Answers(f.Answers).Over(mapping.Answers), nil
}

var capital = regexp.MustCompile(`[A-Z]`)

// withFlags puts the fields of a fault as the flags that answer them.
func withFlags(err error) error {
	fields := fault.FieldsOf(err)
	if len(fields) == 0 {
		return err
	}
	lines := []string{"it needs these answers:"}
	for _, f := range fields {
		lines = append(lines, fmt.Sprintf("  --%s: %s", strings.ToLower(capital.ReplaceAllString(f.Name, "-$0")), f.Message))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// refusal returns an error that lists refused rows, or nil.
func refusal(refused int, problems []meter.Remark) error {
	if refused == 0 {
		return nil
	}
	return errors.New(readingfile.DescribeRefused(refused, problems))
}
