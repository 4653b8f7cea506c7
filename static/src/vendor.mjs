// Copies the libraries pinned in package.json, with their licences, to where Go embeds them.
import { cpSync } from "node:fs";

const copies = {
  "htmx.org/dist/htmx.min.js": "static/vendor/htmx.min.js",
  "htmx.org/LICENSE": "static/vendor/htmx.LICENSE.txt",
  "uplot/dist/uPlot.iife.min.js": "static/vendor/uplot.min.js",
  "uplot/dist/uPlot.min.css": "static/vendor/uplot.min.css",
  "uplot/LICENSE": "static/vendor/uplot.LICENSE.txt",
  "axe-core/axe.min.js": "internal/testkit/browser/axe/axe.min.js",
  "axe-core/LICENSE": "internal/testkit/browser/axe/LICENSE",
  "axe-core/LICENSE-3RD-PARTY.txt": "internal/testkit/browser/axe/LICENSE-3RD-PARTY.txt",
};
for (const [from, to] of Object.entries(copies)) cpSync(`node_modules/${from}`, to);
