package meter

// AccountingPoint is what a grid operator has on file about a delivery point and its customer. What it does not tell is empty.
type AccountingPoint struct {
	Identifier   string     `json:"identifier"` // the meter's, as its readings have it
	EnergyType   EnergyType `json:"energyType,omitempty"`
	Direction    Direction  `json:"direction,omitempty"`
	Resolution   Resolution `json:"resolution,omitempty"`
	SerialNumber string     `json:"serialNumber,omitempty"`
	CustomerName string     `json:"customerName,omitempty"`
	AccountID    string     `json:"accountId,omitempty"`
	AgreementID  string     `json:"agreementId,omitempty"`
	Street       string     `json:"street,omitempty"` // with the number
	City         string     `json:"city,omitempty"`
	PostalCode   string     `json:"postalCode,omitempty"`
}
