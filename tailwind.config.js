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
      colors: {
        ...Object.fromEntries(colours.map((name) => [name, `var(--${name})`])),
        indigo: { 500: "#6366f1", 600: "#4f46e5", 700: "#4338ca" }, // the logo's, in both themes
      },
      fontFamily: {
        sans: ["ui-sans-serif", "system-ui", "sans-serif", "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji"],
      },
      // Line heights are lengths, not ratios, so that smaller text within a line, such as .mono, keeps to it.
      fontSize: {
        xs: ["0.75rem", "1rem"],
        sm: ["0.875rem", "1.25rem"],
        base: ["1rem", "1.5rem"],
        lg: ["1.125rem", "1.75rem"],
        xl: ["1.25rem", "1.75rem"],
        "2xl": ["1.5rem", "2rem"],
      },
    },
  },
};
