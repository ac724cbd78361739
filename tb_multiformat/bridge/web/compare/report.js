// The Compare page as a file. It computes no number: it picks from the stored lines and rows.

import {element} from '../common/dom.js';
import {sorted} from './order.js';
import {showPage} from './page.js';
import {DEFAULT_VIEW, unpacked} from './view.js';

/** @import {Chart, Condition, Outline, Table, View} from './view.js' */

/**
 * @param {Condition} condition
 * @param {string} value
 */
function holds([, operator, values], value) {
  if (operator === '=') return values.includes(value);
  return value !== '' && (operator === '>=' ? +value >= +values[0] : +value <= +values[0]);
}

/** @param {Map<string, any>} stored */
function picked(stored, key) {
  if (!stored.has(key)) throw new Error(`this report does not hold '${key}'`);
  return stored.get(key);
}

export function render() {
  const stored = JSON.parse(document.getElementById('stored')?.textContent ?? '');
  /** @type {Outline} */
  const outline = stored.outline;
  const [charts, tables, files] = [stored.charts, stored.tables, stored.csv].map((pairs) => new Map(pairs));
  const settings = new Map(stored.settings.map(([label, pairs]) => [label, new Map(pairs)]));
  const settingOf = (label, key) => settings.get(label)?.get(key) ?? '';
  const passes = (label, /** @type {View} */ view) => view.where.every((each) => holds(each, settingOf(label, each[0])));
  const valuesOf = (key) => picked(new Map(outline.hparams), key);

  /** @param {View} view */
  async function chart(view) {
    const all = unpacked(picked(charts, view.x));
    const leftOut = new Set(view.left_out);
    const isDrawn = (label) => passes(label, view) && !leftOut.has(label);
    const colors = view.color ? new Map(valuesOf(view.color).map((value, at) => [value, at])) : null;
    const shown = (line) => ({
      ...line,
      color: colors ? colors.get(settingOf(line.label, view.color)) : line.color,
      seeds: view.seeds || view.opened.includes(line.label) || !line.x.length ? line.seeds : [],
    });
    const facets = (panel) =>
      (view.facet ? valuesOf(view.facet) : ['']).map((value) => ({
        ...panel,
        facet: view.facet && `${view.facet}=${value || '(none)'}`,
        lines: panel.lines.filter(({label}) => isDrawn(label) && settingOf(label, view.facet) === value).map(shown),
      }));
    const panels = view.tags.flatMap((tag) => all.panels.filter(({metric}) => metric === tag)).flatMap(facets);
    const legend = colors && {legend: [...colors.keys()].map((value) => value || '(none)'), legend_title: view.color};
    return /** @type {Chart} */ ({...all, ...legend, panels: panels.filter(({lines}) => lines.length)});
  }

  /** @param {View} view */
  async function table(view) {
    /** @type {Table} */
    const {columns, rows} = picked(tables, view.at);
    const isAsked = (title) => view.tags.some((tag) => tag === title || tag.endsWith(`/${title}`));
    const kept = (_, at) => !['score', 'other'].includes(columns[at].role) || isAsked(columns[at].title);
    const narrowed = (row) => ({...row, values: row.values.filter(kept), texts: row.texts.filter(kept)});
    return {columns: columns.filter(kept), rows: rows.filter((row) => passes(row.values[0], view)).map(narrowed)};
  }

  /** @param {View} view */
  async function csv(view) {
    const [header, pairs] = picked(files, view.at);
    const lines = new Map(pairs);
    return header + sorted(await table(view), view).rows.map(({values}) => lines.get(values[0])).join('');
  }

  document.body.append(element('h1', {}, stored.title));
  showPage({
    isLive: false,
    defaults: {...DEFAULT_VIEW, ...stored.view},
    plotly: Promise.resolve(Reflect.get(window, 'Plotly')),
    outline: async () => outline,
    chart,
    table,
    csv,
    commands: async () => ({}),
  });
}
