// Browsers ignore @property in a shadow root, so the connect button's dialog would lose its borders, shadows and spacing.
// Tailwind also spells out the initial values, but only for browsers without @property. This repeats them for shadow roots.
import { appendFileSync, readFileSync } from "node:fs";

const file = "static/app.css";
const initial = readFileSync(file, "utf8").match(/@layer properties\{@supports[^{]*\{[^{]*(\{--tw-[^}]*\})/)?.[1];
if (!initial) throw new Error(`${file} has no initial values in its properties layer`);
appendFileSync(file, `@layer properties{:host *,:host ::before,:host ::after,:host ::backdrop${initial}}\n`);
