// The colour and the dash of each line, which the figure, its legend and the table share.

import {element, faint} from '../common/dom.js';

/** @import {Chart} from './view.js' */
/** @typedef {{color: string, dash: string}} Stroke */

const DASHES = ['solid', 'dash', 'dot', 'dashdot'];
const RAMP = ['#3b4cc0', '#2f74c8', '#1f9ab8', '#22ad8b', '#74b743', '#c9b021', '#ee8f1c', '#e2602a'];
const MOST_IN_LEGEND = 30;

function lightened(color) {
  const channels = [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
  return `rgb(${channels.map((each) => Math.round(each + (255 - each) * 0.25))})`;
}

/**
 * Lines of one colour in one panel get different dashes, if there are enough for all.
 * @param {Chart} chart
 */
function dashes({panels}) {
  /** @type {Map<string, string>} */
  const given = new Map();
  for (const {lines} of panels) {
    const byColor = new Map(lines.map(({color}) => [color, /** @type {string[]} */ ([])]));
    for (const {label, color} of lines) byColor.get(color)?.push(label);
    for (const labels of byColor.values()) {
      if (labels.length > DASHES.length) return new Map();
      const free = DASHES.filter((dash) => !labels.some((label) => given.get(label) === dash));
      for (const label of labels) given.set(label, given.get(label) ?? free.shift() ?? 'solid');
    }
  }
  return given;
}

/**
 * Numbers that outnumber the palette share the steps of a ramp, in their order.
 * @param {Chart} chart
 * @param {string[]} palette
 * @param {boolean} isDark
 */
export function strokesOf(chart, palette, isDark) {
  const {legend, panels} = chart;
  const isRamp = legend.length > palette.length && legend.slice(0, -1).every((text) => Number.isFinite(+text));
  const colors = (isRamp ? RAMP : palette).map((color) => (isDark ? lightened(color) : color));
  const colorAt = (at) => colors[isRamp ? Math.floor((at * colors.length) / legend.length) : at % colors.length];
  const lines = panels.flatMap((panel) => panel.lines);
  const dashOf = dashes(chart);
  /** @type {Map<string, Stroke>} */
  const byLabel = new Map(lines.map(({label, color}) => [label, {color: colorAt(color), dash: dashOf.get(label) ?? 'solid'}]));
  const used = [...new Set(lines.map((line) => line.color))].sort((a, b) => a - b);
  const short = (at) => String(Number((+legend[at]).toPrecision(3)) || legend[at]);
  const ranges = () =>
    colors
      .map((color) => ({color, own: used.filter((at) => colorAt(at) === color)}))
      .filter(({own}) => own.length)
      .map(({color, own}) => ({color, text: [...new Set([own[0], own.at(-1)].map(short))].join(' to ')}));
  const entries = isRamp ? ranges() : used.map((at) => ({color: colorAt(at), text: legend[at]})).filter(({text}) => text);
  return {byLabel, title: chart.legend_title, entries: entries.slice(0, MOST_IN_LEGEND), more: entries.length - MOST_IN_LEGEND};
}

/** @param {Partial<Stroke>} stroke */
export function swatch({color = 'transparent', dash = 'solid'}) {
  const made = element('span', {className: `swatch ${dash}`});
  made.style.color = color;
  return made;
}

export function legendOf({title, entries, more}) {
  const items = entries.map((entry) => element('span', {}, swatch(entry), entry.text));
  return [entries.length > 0 && title && element('b', {}, title), ...items, more > 0 && faint(`and ${more} more`)];
}
