package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"
)

// patience bounds every wait. It is long because CI shares two cores with the race detector.
const patience = 45 * time.Second

// Open goes to an address and waits until the page, with its charts, has loaded.
func (p *Page) Open(url string) {
	p.t.Helper()
	p.check(p.page.Timeout(patience).Navigate(url), "open "+url)
	p.settle()
}

// Click presses the first visible link, button or summary with this text or
// aria-label, and waits for the navigation, htmx request or chart that it starts.
// A link to a file needs the download attribute, or the wait is for a page that never comes.
func (p *Page) Click(text string) {
	p.t.Helper()
	// Element.Click would take a row link's own overlay for something that covers it.
	target := p.find("probe.clickable", text)
	p.check(target.ScrollIntoView(), "scroll to "+text)
	shape, err := target.Shape()
	p.check(err, "locate "+text)
	mouse := target.Page().Mouse
	p.check(errors.Join(mouse.MoveTo(*shape.OnePointInside()), mouse.Click(proto.InputMouseButtonLeft, 1)), "click "+text)
	p.settle()
}

// InNewTab clicks a link that opens a new tab, lets use work in that tab, and comes back.
func (p *Page) InNewTab(text string, use func(tab *Page)) {
	p.t.Helper()
	opened := p.page.Timeout(patience).WaitOpen()
	p.Click(text)
	page, err := opened()
	p.check(err, "open a tab with "+text)
	tab := &Page{t: p.t, page: page.Context(p.t.Context())}
	tab.wait(`location.href !== "about:blank" && document.readyState === "complete"`)
	_, err = tab.page.EvalOnNewDocument(probeScript)
	p.check(err, "prepare the new tab")
	tab.Eval(probeScript + ";null")
	use(tab)
	p.check(tab.page.Close(), "close the new tab")
	_, err = p.page.Activate()
	p.check(err, "return to the first tab")
}

// WaitUntil waits until a JavaScript expression is true.
func (p *Page) WaitUntil(condition string) {
	p.t.Helper()
	p.wait(condition)
}

// Fill replaces the value of the field with this label.
func (p *Page) Fill(label, value string) {
	p.t.Helper()
	// Setting the value also works for dates, where typing depends on the locale.
	_, err := p.find("probe.control", label).Eval(`function (value) {
		this.focus();
		this.value = value;
		for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, {bubbles: true}));
	}`, value)
	p.check(err, "fill "+label)
}

// Select chooses the option with this text in the select with this label.
func (p *Page) Select(label, option string) {
	p.t.Helper()
	value, err := p.find("probe.control", label).Eval(`function (text) {
		return [...this.options].find((option) => option.text === text).value;
	}`, option)
	p.check(err, fmt.Sprintf("find the option %q of %q", option, label))
	p.Fill(label, value.Value.Str())
}

// Check ticks the checkbox or radio button with this label, unless it is ticked.
func (p *Page) Check(label string) {
	p.t.Helper()
	_, err := p.find("probe.control", label).Eval(`function () { if (!this.checked) this.click() }`)
	p.check(err, "check "+label)
}

// Upload chooses a file for the field with this label.
func (p *Page) Upload(label, path string) {
	p.t.Helper()
	p.check(p.find("probe.control", label).SetFiles([]string{path}), "upload to "+label)
}

// Drag moves the pressed mouse across the middle of an element, between two fractions of its width.
func (p *Page) Drag(selector string, from, to float64) {
	p.t.Helper()
	element := p.find("document.querySelector", selector)
	p.check(element.ScrollIntoView(), "scroll to "+selector)
	shape, err := element.Shape()
	p.check(err, "measure "+selector)
	box, mouse := shape.Box(), p.page.Mouse
	at := func(fraction float64) proto.Point {
		return proto.NewPoint(box.X+fraction*box.Width, box.Y+box.Height/2)
	}
	p.check(errors.Join(
		mouse.MoveTo(at(from)),
		mouse.Down(proto.InputMouseButtonLeft, 1),
		mouse.MoveLinear(at(to), 3),
		mouse.Up(proto.InputMouseButtonLeft, 1),
	), "drag across "+selector)
	p.settle()
}

// WaitText waits until the page visibly contains the text.
func (p *Page) WaitText(text string) {
	p.t.Helper()
	p.wait(call("probe.shows", text))
}

// WaitFor waits until an element matches the CSS selector.
func (p *Page) WaitFor(selector string) {
	p.t.Helper()
	p.wait(call("document.querySelector", selector))
}

// Text returns the visible text of the first element that matches, once there is one.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	p.WaitFor(selector)
	return p.Eval(call("document.querySelector", selector) + ".innerText.trim()")
}

// Attr returns an attribute of the first element that matches, once there is one. A missing attribute is empty.
func (p *Page) Attr(selector, name string) string {
	p.t.Helper()
	p.WaitFor(selector)
	return p.Eval(call("document.querySelector", selector) + call(".getAttribute", name))
}

// URL returns the page's address.
func (p *Page) URL() string {
	p.t.Helper()
	return p.Eval("location.href")
}

// Eval returns the awaited value of a JavaScript expression as text, which is
// empty for null and undefined. The content policy does not apply to it.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	value, err := p.evaluate(expression)
	p.check(err, fmt.Sprintf("evaluate %.200s", expression))
	return value
}

func (p *Page) evaluate(expression string) (string, error) {
	reply, err := proto.RuntimeEvaluate{Expression: expression, AwaitPromise: true, ReturnByValue: true}.Call(p.page.Timeout(patience))
	switch {
	case err != nil:
		return "", err
	case reply.ExceptionDetails != nil:
		return "", errors.New(describe(reply.ExceptionDetails))
	case reply.Result.Value.Nil():
		return "", nil
	}
	return reply.Result.Value.Str(), nil
}

// wait polls a condition, through errors, since those are normal while one document replaces another.
func (p *Page) wait(condition string) {
	p.t.Helper()
	deadline := time.Now().Add(patience)
	for range time.Tick(25 * time.Millisecond) {
		value, err := p.evaluate("Boolean(" + condition + ")")
		if value == "true" {
			return
		}
		if time.Now().After(deadline) {
			p.check(errors.Join(errors.New("timed out"), err), "wait for "+condition)
		}
	}
}

func (p *Page) settle() {
	p.t.Helper()
	p.wait("probe.settled()")
}

// find waits until a function in the page returns an element for the argument.
func (p *Page) find(function, argument string) *rod.Element {
	p.t.Helper()
	expression := call(function, argument)
	p.wait(expression)
	element, err := p.page.Timeout(patience).ElementByJS(rod.Eval("() => " + expression))
	p.check(err, expression)
	return element
}

// check fails the test with what the user would have been looking at.
func (p *Page) check(err error, step string) {
	p.t.Helper()
	if err != nil {
		shown, _ := p.evaluate(`location.href + "\n" + document.body.innerText.slice(0, 3000)`)
		require.NoError(p.t, err, "could not %s, at %s", step, shown)
	}
}

// call writes a JavaScript call with one string argument.
func call(function, argument string) string {
	quoted, _ := json.Marshal(argument) // A string always marshals.
	return function + "(" + string(quoted) + ")"
}

// Speak sets the language that later requests ask for.
func (p *Page) Speak(language string) {
	_, err := p.page.SetExtraHeaders([]string{"Accept-Language", language})
	p.check(err, "speak "+language)
}
