package browser

import (
	_ "embed" // for axe-core
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
)

//go:embed axe/axe.min.js
var axeScript string

const axeFindings = `axe.run({preload: false, resultTypes: ["violations"], runOnly: %s}).then(({violations}) => violations
	.filter(({impact}) => impact === "serious" || impact === "critical")
	.flatMap(({id, nodes}) => nodes.map((node) => id + ": " + node.html + "\n" + node.failureSummary))
	.join("\n\n"))`

type screen struct {
	name          string
	width, height int
	scheme        string
	rules         string // axe-core's runOnly
}

var (
	desktop = screen{"desktop", 1280, 800, "light", "undefined"}
	dark    = screen{"dark", 1280, 800, "dark", `["color-contrast", "link-in-text-block"]`} // it differs from the desktop in its colours alone
	phone   = screen{"phone", 390, 844, "light", "undefined"}
)

// Audit looks at the page on a desktop, in the dark and on a phone. The test fails on a serious
// or critical axe-core finding, or if the page scrolls sideways. Where BUSBAR_TEST_SCREENSHOTS
// names a folder, it gets name-desktop.png, name-dark.png and name-phone.png.
func (p *Page) Audit(name string) {
	p.t.Helper()
	p.settle()
	if p.Eval("typeof axe") == "undefined" {
		p.Eval(axeScript + ";null")
	}
	for _, s := range []screen{phone, dark, desktop} {
		p.show(s)
		// One frame to resize, one to redraw.
		p.Eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
		view := name + "-" + s.name
		assert.Empty(p.t, p.Eval(fmt.Sprintf(axeFindings, s.rules)), "accessibility of %s", view)
		assert.Equal(p.t, "0", p.Eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"),
			"pixels by which %s is too wide", view)
		p.screenshot(view)
	}
}

func (p *Page) show(s screen) {
	p.t.Helper()
	p.check(p.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: s.width, Height: s.height, DeviceScaleFactor: 1}), "resize")
	scheme := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: s.scheme}}
	p.check(proto.EmulationSetEmulatedMedia{Features: scheme}.Call(p.page), "set the colour scheme")
}

func (p *Page) screenshot(name string) {
	p.t.Helper()
	dir := os.Getenv("BUSBAR_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	image, err := p.page.Timeout(patience).Screenshot(true, nil)
	p.check(err, "take a screenshot")
	p.check(os.MkdirAll(dir, 0o750), "create "+dir)
	p.check(os.WriteFile(filepath.Join(dir, name+".png"), image, 0o600), "save "+name)
}
