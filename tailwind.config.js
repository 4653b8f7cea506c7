// Each colour is a variable in static/src/app.css with a light and a dark value, so pages need no dark: variants.
const colours = [
  "canvas", "surface", "subtle", "line", "edge", "ink", "muted",
  "accent", "accent-soft", "info", "info-soft", "good", "good-soft", "warn", "warn-soft", "bad", "bad-soft",
];

/** @type {import("tailwindcss").Config} */
module.exports = {
  content: ["views/**/*.templ", "views/**/*.go", "!views/**/*_test.go", "!views/**/*_templ.go", "static/*.js"],
  theme: {
    extend: {
      colors: Object.fromEntries(colours.map((name) => [name, `var(--${name})`])),
      borderColor: { DEFAULT: "var(--line)" },
    },
  },
};
