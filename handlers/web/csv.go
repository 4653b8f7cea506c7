package web

import "strings"

// Cell keeps users' text from being read as a formula when a spreadsheet opens a CSV file.
func Cell(text string) string {
	if text != "" && strings.ContainsAny(text[:1], "=+-@\t\r") {
		return "'" + text
	}
	return text
}
