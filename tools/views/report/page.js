// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Draws the report's charts. Names come from outside, so they only ever become text.
'use strict';

/**
 * The data-charts attribute holds one group. Times are in milliseconds, and null is unknown.
 * @typedef {{title: string, unit: keyof UNITS, lines: (number|null)[][]}} Chart
 * @typedef {{kind: keyof BANDS, from: number, to: number, incident: number}} Band
 * @typedef {{start: number, step: number, zone: number, names: string[], charts: Chart[],
 *            bands: Band[]}} Group
 * @typedef {{from: number, to: number}} Period
 * @typedef {{group: Group, shown: Period, zoom: (period: Period) => void}} View
 */

/** @type {Record<'ns'|'count'|'bytes', [number, string][]>} */
const UNITS = {
  ns: [[1, 'ns'], [1e3, 'µs'], [1e6, 'ms'], [1e9, 's'], [6e10, 'min'], [36e11, 'h']],
  count: [[1, ''], [1e3, 'k'], [1e6, 'M'], [1e9, 'G']],
  bytes: [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB'], [2 ** 40, 'TiB']],
};
const BANDS = {critical: 'critical incident', warning: 'warning', gap: 'not recorded'};
const DAY = 86400e3;
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const LEFT = 62, RIGHT = 10, TOP = 8, BOTTOM = 128;

/** @type {(unit: keyof UNITS, value: number) => [number, string]} */
const unitFor = (unit, value) =>
    UNITS[unit].filter(([size], index) => !index || size <= value).slice(-1)[0];

/** @type {(unit: keyof UNITS, value: number|null) => string} */
function valueText(unit, value) {
  if (!value) return value === null ? 'unknown' : '0';
  const [size, name] = unitFor(unit, value);
  return `${Number((value / size).toPrecision(3))} ${name}`.trim();
}

/** @type {(group: Group, time: number, precision: number) => string} */
function timeText(group, time, precision) {
  const text = new Date(Math.min(time + group.zone, 8e15)).toISOString();
  const clock = text.slice(11, precision < 60e3 ? 19 : 16);
  if (!group.start) return `+${time >= DAY ? `${Math.floor(time / DAY)}d ` : ''}${clock}`;
  return precision >= DAY || clock === '00:00' ? text.slice(5, 10) : clock;
}

/** @type {(parent: Element, tag: string, className?: string, text?: string) => HTMLElement} */
function addHtml(parent, tag, className = '', text = '') {
  return parent.appendChild(
      Object.assign(document.createElement(tag), {className, textContent: text}));
}

/** @type {(parent: Element, tag: string, attributes: Object) => SVGElement} */
function addSvg(parent, tag, attributes) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return parent.appendChild(element);
}

/** @type {(parent: Element, tag: string, className: string, text: string) => void} */
function addKey(parent, tag, className, text) {
  const item = addHtml(parent, tag);
  addHtml(item, 'span', `key ${className}`);
  item.append(text);
}

/**
 * Twice a round number in the unit in which it is shown, so that the middle has one too.
 * @type {(unit: keyof UNITS, most: number) => number}
 */
function axisTop(unit, most) {
  const [size] = unitFor(unit, most), half = (most || 2) / size / 2;
  const power = 10 ** Math.floor(Math.log10(half));
  return 2 * size * power * ([1, 1.5, 2, 2.5, 3, 4, 5].find(step => step * power >= half) ?? 10);
}

class Plot {
  /** @param {HTMLElement} parent @param {View} view @param {Chart} chart */
  constructor(parent, view, chart) {
    const figure = addHtml(parent, 'figure');
    addHtml(figure, 'figcaption', '', chart.title);
    this.view = view;
    this.chart = chart;
    this.svg = addSvg(figure, 'svg', {role: 'img', 'aria-label': chart.title});
    this.values = addHtml(figure, 'div', 'values');
    this.cursor = addSvg(this.svg, 'rect', {});
    this.width = 1;
    /** @type {number|null} */
    this.dragStart = null;
    this.svg.onpointerdown = event => void (this.dragStart = this.xOf(event));
    this.svg.onpointermove = event => this.hover(this.xOf(event));
    this.svg.onpointerup = event => this.release(this.xOf(event));
    this.svg.onpointerleave = () => this.leave();
  }

  /** @param {PointerEvent} event */
  xOf(event) {
    const x = event.clientX - this.svg.getBoundingClientRect().left;
    return Math.min(Math.max(x, LEFT), LEFT + this.width - 0.01);
  }

  /** @param {number} time */
  xAt(time) {
    const {from, to} = this.view.shown;
    return LEFT + this.width * Math.min(Math.max((time - from) / (to - from), 0), 1);
  }

  /** @param {number} x */
  timeAt(x) {
    const {from, to} = this.view.shown;
    return from + (to - from) * (x - LEFT) / this.width;
  }

  /** @param {number} time */
  indexAt(time) {
    return Math.floor((time - this.view.group.start) / this.view.group.step);
  }

  /** @param {number} top */
  drawAxes(top) {
    const {group, shown} = this.view, least = (shown.to - shown.from) * 85 / this.width;
    const step = TICKS.map(seconds => seconds * 1e3).find(tick => tick >= least) ??
        Math.ceil(least / DAY) * DAY;
    for (const share of [0, 0.5, 1]) {
      const y = BOTTOM - share * (BOTTOM - TOP);
      addSvg(this.svg, 'path', {class: 'grid', d: `M${LEFT} ${y}h${this.width}`});
      addSvg(this.svg, 'text', {x: LEFT - 6, y: y + 4, 'text-anchor': 'end'})
          .append(valueText(this.chart.unit, share * top));
    }
    const first = Math.ceil((shown.from + group.zone) / step) * step - group.zone;
    for (let time = first; time < shown.to && this.xAt(time) < LEFT + this.width - 18; time += step) {
      addSvg(this.svg, 'path', {class: 'grid', d: `M${this.xAt(time)} ${BOTTOM}v4`});
      addSvg(this.svg, 'text', {x: this.xAt(time), y: BOTTOM + 17, 'text-anchor': 'middle'})
          .append(timeText(group, time, step));
    }
  }

  drawBands() {
    const {group, shown} = this.view;
    for (const {kind, from, to} of group.bands) {
      if (to < shown.from || from > shown.to) continue;
      const x = this.xAt(from), width = Math.max(this.xAt(to) - x, 3);
      addSvg(this.svg, 'rect', {class: `band ${kind}`, x, width, y: TOP, height: BOTTOM - TOP});
    }
  }

  /**
   * An unknown value breaks the line.
   * @param {(number|null)[]} line @param {number} first @param {number} top
   */
  pathOf(line, first, top) {
    const {start, step} = this.view.group;
    return line
        .map((value, index) => {
          if (value === null) return '';
          const x = this.xAt(start + (first + index + 0.5) * step).toFixed(1);
          const y = (BOTTOM - (BOTTOM - TOP) * value / top).toFixed(1);
          return !index || line[index - 1] === null ? `M${x} ${y}h0` : `L${x} ${y}`;
        })
        .join('');
  }

  draw() {
    const first = this.indexAt(this.view.shown.from);
    const lines =
        this.chart.lines.map(line => line.slice(first, this.indexAt(this.view.shown.to) + 1));
    const top = axisTop(this.chart.unit, Math.max(0, ...lines.flat().map(value => value ?? 0)));
    this.width = Math.max(this.svg.clientWidth - LEFT - RIGHT, 1);
    this.svg.replaceChildren();
    this.drawBands();
    this.drawAxes(top);
    // The first line is of the worst connection, and goes on top.
    for (const [index, line] of [...lines.entries()].reverse())
      addSvg(this.svg, 'path', {class: `series line${index}`, d: this.pathOf(line, first, top)});
    this.cursor = addSvg(this.svg, 'rect', {class: 'cursor', y: TOP, height: BOTTOM - TOP});
  }

  /** @param {number} x */
  incidentAt(x) {
    return this.view.group.bands.find(
        band => band.incident && this.xAt(band.from) - 3 <= x && x <= this.xAt(band.to) + 5);
  }

  /**
   * Several steps may share a pixel. A peak that can be seen must also be readable.
   * @param {number} x
   */
  highestIndexAt(x) {
    const last = this.indexAt(this.timeAt(x + 1));
    const height = (/** @type {number} */ index) =>
        Math.max(...this.chart.lines.map(line => line[index] ?? -1));
    let highest = this.indexAt(this.timeAt(x));
    for (let index = this.indexAt(this.timeAt(x - 1)) + 1; index < last; index++)
      if (height(index) > height(highest)) highest = index;
    return highest;
  }

  /** @param {number} x */
  hover(x) {
    const {group} = this.view, index = this.highestIndexAt(x), band = this.incidentAt(x);
    const isLeft = x < LEFT + this.width / 2;
    this.cursor.setAttribute('x', `${Math.min(x, this.dragStart ?? x)}`);
    this.cursor.setAttribute('width', `${Math.max(Math.abs(x - (this.dragStart ?? x)), 1)}`);
    this.values.replaceChildren(timeText(group, group.start + index * group.step, 0));
    if (band) this.values.append(`, incident ${band.incident}`);
    this.values.style.left = isLeft ? '' : '0';
    this.values.style.right = isLeft ? '0' : '';
    this.chart.lines.forEach((line, number) => {
      const value = valueText(this.chart.unit, line[index] ?? null);
      addKey(this.values, 'div', `line${number}`, `${value}: ${group.names[number]}`);
    });
  }

  /** @param {number} x */
  release(x) {
    const start = this.dragStart ?? x, band = this.incidentAt(x);
    const from = this.timeAt(Math.min(start, x)), to = this.timeAt(Math.max(start, x));
    this.dragStart = null;
    if (Math.abs(x - start) > 4 && to - from > 2 * this.view.group.step)
      this.view.zoom({from, to});
    else if (band)
      location.hash = `incident-${band.incident}`;
  }

  leave() {
    this.dragStart = null;
    this.cursor.setAttribute('width', '0');
    this.values.replaceChildren();
  }
}

/** @type {(parent: HTMLElement, group: Group) => HTMLElement} */
function addLegend(parent, group) {
  const legend = addHtml(parent, 'div', 'legend');
  group.names.forEach((name, index) => addKey(legend, 'span', `line${index}`, name));
  for (const [kind, text] of Object.entries(BANDS))
    if (group.bands.some(band => band.kind === kind)) addKey(legend, 'span', kind, text);
  return legend;
}

/** @type {(parent: HTMLElement) => void} */
function addCharts(parent) {
  /** @type {Group} */
  const group = JSON.parse(parent.dataset.charts ?? '');
  if (!group.charts.length) return;
  const whole = {from: group.start, to: group.start + group.step * group.charts[0].lines[0].length};
  const legend = addLegend(parent, group), grid = addHtml(parent, 'div', 'plots');
  const hint = addHtml(legend, 'span', 'dim', 'Drag to zoom in.');
  const reset = Object.assign(addHtml(legend, 'button', '', 'Zoom out'), {hidden: true});
  /** @type {View} */
  const view = {group, shown: whole, zoom};
  const plots = group.charts.map(chart => new Plot(grid, view, chart));

  /** @param {Period} period */
  function zoom(period) {
    view.shown = period;
    reset.hidden = period === whole;
    hint.hidden = !reset.hidden;
    plots.forEach(plot => plot.draw());
  }
  reset.onclick = () => zoom(whole);
  new ResizeObserver(() => zoom(view.shown)).observe(grid);
}

for (const element of document.querySelectorAll('div'))
  if (element.dataset.charts) addCharts(element);
