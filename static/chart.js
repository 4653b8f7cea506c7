// <busbar-chart>: draws kit.ChartData as steps, and asks the server again whenever the range changes.

/** @typedef {[start: number, end: number, value: string]} Point */
/** @typedef {{label: string, unit: string, total?: string, style: "area" | "line", points: Point[] | null}} Series */
/** @typedef {{timeZone: string, from: number, to: number, resolution: string, now?: number, series: Series[] | null}} ChartData */

const MINUTE = 60;
const HOUR = 3600;
const DAY = 24 * HOUR;
const MONTH = 30 * DAY;
const LONGEST_RANGE = 3653 * DAY;
const TICK_STEPS = [
  ...[15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY),
  ...[1, 2, 3, 6, 12, 24].map((n) => n * MONTH),
];
const TICK_WIDTH = 64;
const FONT = "12px system-ui, sans-serif";

/** Where each button moves the two ends of the range, as fractions of its length. @type {Record<string, number[]>} */
const MOVES = { in: [0.25, -0.25], out: [-0.5, 0.5], earlier: [-0.5, -0.5], later: [0.5, 0.5] };

/** Reads and writes Unix times on the clocks of one time zone, whatever the browser's own is. */
class Zone {
  /** @param {string} timeZone */
  constructor(timeZone) {
    /** @param {Intl.DateTimeFormatOptions} options */
    const writer = (options, locale = "en-GB") => {
      const format = new Intl.DateTimeFormat(locale, { timeZone, ...options });
      return (/** @type {number} */ time) => format.format(time * 1000);
    };
    this.clock = writer({ timeStyle: "short" });
    this.seconds = writer({ timeStyle: "medium" });
    this.day = writer({ day: "numeric", month: "short" });
    this.month = writer({ month: "short", year: "numeric" });
    this.date = writer({ dateStyle: "medium" });
    this.iso = writer({ dateStyle: "short", timeStyle: "medium" }, "sv-SE");
    // Each locale knows only the abbreviations of its own part of the world.
    this.names = ["en-GB", "en-US", "en-AU"].map((locale) => writer({ timeZoneName: "short" }, locale));
  }

  /** @param {number} time */
  abbreviation(time) {
    const names = this.names.map((name) => name(time).split(" ").at(-1));
    return names.find((name) => !name?.includes("+") && !name?.includes("-")) ?? names[0];
  }

  /** What the zone's clocks show, counted as if it were UTC. @param {number} time */
  wall(time) {
    return Date.parse(`${this.iso(time).replace(" ", "T")}Z`) / 1000;
  }

  /** @param {number} start @param {number} end */
  interval(start, end) {
    const [first, last] = [this.date(start), this.date(end - 1)];
    const [startName, endName] = [this.abbreviation(start), this.abbreviation(end)];
    if (this.wall(start) % DAY === 0 && this.wall(end) % DAY === 0) {
      const names = startName === endName ? startName : `${startName}/${endName}`;
      return `${first === last ? first : `${first} – ${last}`} ${names}`;
    }
    const clock = end - start < 60 ? this.seconds : this.clock;
    const opening = `${first}, ${clock(start)}${startName === endName ? "" : ` ${startName}`}`;
    return `${opening} – ${first === last ? "" : `${this.date(end)}, `}${clock(end)} ${endName}`;
  }

  /** Instants at round local times, about a step apart. @param {number} from @param {number} to @param {number} step */
  ticks(from, to, step) {
    /** @type {number[]} */
    const ticks = [];
    if (step < DAY) {
      // Walking real time follows the clock changes. A repeated hour gets two ticks only where both fit.
      const quarter = TICK_STEPS[0];
      for (let time = Math.ceil(from / quarter) * quarter; time <= to; time += quarter) {
        if (this.wall(time) % step === 0 && time - (ticks.at(-1) ?? -Infinity) > step / 2) ticks.push(time);
      }
      return ticks;
    }
    const last = this.wall(to);
    for (let midnight = Math.ceil(this.wall(from) / DAY) * DAY; midnight <= last; midnight += DAY) {
      const date = new Date(midnight * 1000);
      const months = date.getUTCFullYear() * 12 + date.getUTCMonth();
      const sinceMonday = midnight - 4 * DAY; // 5 January 1970
      if (step < MONTH ? sinceMonday % step !== 0 : date.getUTCDate() !== 1 || months % (step / MONTH) !== 0) continue;
      const guess = 2 * midnight - this.wall(midnight);
      ticks.push(guess + midnight - this.wall(guess));
    }
    return ticks;
  }

  /** @param {number} time @param {number} step */
  tickLabel(time, step) {
    if (step >= MONTH) return this.month(time);
    return step >= DAY || this.wall(time) % DAY === 0 ? this.day(time) : this.clock(time);
  }
}

/** Groups a decimal's digits without rounding it. @param {string} value @param {string} unit */
function quantity(value, unit) {
  return `${value.replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en"))} ${unit}`;
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** @param {number} index */
const swatch = (index) => element("span", `chart-swatch chart-colour-${index % 6}`);

/**
 * Traces one step per interval, and lifts the pen where intervals do not meet.
 * @param {uPlot} plot @param {Point[]} points @param {string} scale
 */
function steps(plot, points, scale) {
  const [stroke, fill] = [new Path2D(), new Path2D()];
  const zero = plot.valToPos(0, scale, true);
  points.forEach(([start, end, value], i) => {
    const [left, right] = [start, end].map((time) => Math.round(plot.valToPos(time, "x", true)));
    const y = plot.valToPos(Number(value), scale, true);
    stroke[points[i - 1]?.[1] === start ? "lineTo" : "moveTo"](left, y);
    stroke.lineTo(Math.max(right, left + 1), y);
    fill.rect(left, y, right - left, zero - y);
  });
  return { stroke, fill };
}

/** The lowest and highest value, always with zero between them. @param {Point[]} points */
function extent(points) {
  return points.reduce(([low, high], [, , value]) => [Math.min(low, +value), Math.max(high, +value)], [0, 0]);
}

/**
 * Gives each unit a scale, named y0, y1 and so on, with zero at the same height on all of them.
 * @param {number[][]} extents
 * @returns {uPlot.Scales}
 */
function valueScales(extents) {
  const sizes = extents.map(([low, high]) => Math.max(-low, high) || 1);
  const bottom = Math.min(...extents.map(([low], i) => low / sizes[i]));
  const top = Math.max(bottom < 0 ? 0 : 1, ...extents.map(([, high], i) => high / sizes[i]));
  return Object.fromEntries(sizes.map((size, i) => [`y${i}`, { range: [1.08 * bottom * size, 1.08 * top * size] }]));
}

class Chart extends HTMLElement {
  /** @type {uPlot | undefined} */ #plot;
  /** @type {ChartData | undefined} */ #data;
  /** The range shown or being fetched. @type {number[] | undefined} */ #range;
  #request = new AbortController();
  #redraw = () => this.#draw();
  #resizing = new ResizeObserver(() => this.#plot?.setSize(this.#size()));

  connectedCallback() {
    this.onclick = (/** @type {Event} */ { target }) => {
      const move = target instanceof Element && target.closest("button")?.value;
      if (move) this.#move(move);
    };
    document.addEventListener("themechange", this.#redraw);
    this.#resizing.observe(this.#part("plot"));
    this.#load();
  }

  disconnectedCallback() {
    document.removeEventListener("themechange", this.#redraw);
    this.#resizing.disconnect();
    this.#request.abort();
    this.#plot?.destroy();
  }

  /** @param {string} name */
  #part(name) {
    return /** @type {HTMLElement} */ (this.querySelector(`.chart-${name}`));
  }

  #size() {
    const { clientWidth: width, clientHeight: height } = this.#part("plot");
    return { width, height };
  }

  /** @param {string} name */
  #move(name) {
    if (!this.#range || name === "reset") return this.#load();
    const [from, to] = this.#range;
    const [start, end] = MOVES[name].map((fraction) => fraction * (to - from));
    return this.#zoom(from + start, to + end);
  }

  /** @param {number} from @param {number} to */
  #zoom(from, to) {
    const middle = (from + to) / 2;
    const half = Math.min(Math.max(to - from, HOUR), LONGEST_RANGE) / 2;
    return this.#load([middle - half, middle + half].map((time) => Math.round(time / MINUTE) * MINUTE));
  }

  /** @param {number[]} [range] Without one, the server chooses. */
  async #load(range) {
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    const url = new URL(this.dataset.src ?? "", location.href);
    range?.forEach((time, i) => {
      url.searchParams.set(i ? "to" : "from", new Date(time * 1000).toISOString().replace(".000", ""));
    });
    this.#range = range;
    this.#setState("loading");
    try {
      const reply = await fetch(url, { signal, headers: { Accept: "application/json" } });
      if (!reply.ok) throw new Error(`status ${reply.status}`);
      const data = /** @type {ChartData} */ (await reply.json());
      this.#data = data;
      this.#range = [data.from, data.to];
      this.#draw();
      this.#setState("ready");
    } catch {
      if (!signal.aborted) this.#setState("error");
    }
  }

  /** @param {"loading" | "ready" | "error"} state */
  #setState(state) {
    this.dataset.state = state;
    this.ariaBusy = String(state === "loading");
  }

  #draw() {
    if (!this.#data) return;
    const { timeZone, from, to, resolution, now } = this.#data;
    const zone = new Zone(timeZone);
    const series = (this.#data.series ?? []).map((s) => ({ ...s, points: s.points ?? [] }));
    const units = [...new Set(series.map((s) => s.unit))];

    this.dataset.points = String(series.reduce((count, s) => count + s.points.length, 0));
    this.#part("caption").textContent = [zone.interval(from, to), resolution].filter(Boolean).join(" · ");
    this.#part("legend").replaceChildren(
      ...series.map((s, i) => {
        const detail = s.total ? element("strong", "", quantity(s.total, s.unit)) : ` (${s.unit})`;
        return element("li", "", swatch(i), s.label, detail);
      }),
    );

    // A canvas cannot read the stylesheet, so it takes its colours from elements that do.
    const colours = [...this.#part("legend").querySelectorAll(".chart-swatch")].map((s) => getComputedStyle(s).color);
    const { color: muted, borderColor: line } = getComputedStyle(this.#part("plot"));
    const axis = { stroke: muted, font: FONT, labelFont: FONT, ticks: { show: false } };
    const tickStep = (/** @type {uPlot} */ plot) =>
      TICK_STEPS.find((step) => (step / (to - from)) * (plot.bbox.width / uPlot.pxRatio) >= TICK_WIDTH) ?? 60 * MONTH;

    /** @param {uPlot} plot */
    const drawMarkers = (plot) => {
      const { ctx, bbox } = plot;
      ctx.save();
      ctx.fillStyle = muted;
      if (units.length) ctx.fillRect(bbox.left, Math.round(plot.valToPos(0, "y0", true)), bbox.width, 1);
      if (now && now >= from && now < to) {
        const x = Math.round(plot.valToPos(now, "x", true));
        ctx.fillRect(x, bbox.top, uPlot.pxRatio, bbox.height);
        ctx.textAlign = "center";
        ctx.textBaseline = "bottom";
        ctx.fillText("Now", x, bbox.top - 2);
      }
      ctx.restore();
    };

    /** @param {uPlot} plot */
    const showTooltip = (plot) => {
      const left = plot.cursor.left ?? -1;
      const time = plot.posToVal(left, "x");
      const rows = series.flatMap((s, i) => {
        const point = left >= 0 && s.points.find(([start, end]) => start <= time && time < end);
        if (!point) return [];
        return [
          element("p", "", swatch(i), s.label, element("strong", "", quantity(point[2], s.unit))),
          element("small", "", zone.interval(point[0], point[1])),
        ];
      });
      const tooltip = this.#part("tooltip");
      tooltip.replaceChildren(...rows);
      const x = plot.over.offsetLeft + left;
      const fitsRight = x + 12 + tooltip.offsetWidth < plot.width;
      tooltip.style.left = `${fitsRight ? x + 12 : Math.max(0, x - 12 - tooltip.offsetWidth)}px`;
    };

    /** @param {uPlot} plot */
    const zoomToSelection = (plot) => {
      const { left, width } = plot.select;
      if (width > 0) this.#zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    };

    /** @type {uPlot.Options} */
    const options = {
      ...this.#size(),
      padding: [20, units.length > 1 ? 0 : 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 8 }, bind: { dblclick: () => null } },
      scales: {
        x: { time: false, range: [from, to] },
        ...valueScales(units.map((unit) => extent(series.flatMap((s) => (s.unit === unit ? s.points : []))))),
      },
      axes: [
        {
          ...axis,
          size: 28,
          grid: { show: false },
          splits: (plot) => zone.ticks(from, to, tickStep(plot)),
          values: (plot, ticks) => ticks.map((time) => zone.tickLabel(time, tickStep(plot))),
        },
        ...units.map((unit, i) => ({
          ...axis,
          scale: `y${i}`,
          side: i ? 1 : 3,
          label: unit,
          labelSize: 16,
          size: 44,
          gap: 6,
          space: 40,
          grid: { show: i === 0, stroke: line, width: 1 },
          values: (/** @type {uPlot} */ _, /** @type {number[]} */ ticks) =>
            ticks.map((value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 })),
        })),
      ],
      series: [
        {},
        ...series.map((s, i) => {
          const scale = `y${units.indexOf(s.unit)}`;
          return {
            scale,
            stroke: colours[i],
            fill: s.style === "area" ? colours[i].replace(")", ", 0.16)") : undefined,
            width: 1.5,
            points: { show: false },
            paths: (/** @type {uPlot} */ plot) => steps(plot, s.points, scale),
          };
        }),
      ],
      hooks: { draw: [drawMarkers], setCursor: [showTooltip], setSelect: [zoomToSelection] },
    };
    this.#plot?.destroy();
    // Series share no x values, so uPlot gets only their extents, and steps() draws them.
    this.#plot = new uPlot(options, [[from, to], ...series.map((s) => extent(s.points))], this.#part("plot"));
  }
}

customElements.define("busbar-chart", Chart);
