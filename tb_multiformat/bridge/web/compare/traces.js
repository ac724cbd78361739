// One panel's lines as Plotly's traces. Lines of one stroke share a trace, since a trace is costly.

import {isTrouble} from './view.js';

/** @import {Line, Panel} from './view.js' */
/** @import {Stroke} from './strokes.js' */

const MANY_LINES = 40;
/** So many bands make one haze, whose edge needs few corners. */
const CROWDED_BAND_STRIDE = 4;
/** The curves come thinned, and thinning them again takes Plotly longer than drawing them. */
const AS_GIVEN = {simplify: false};

/** Plotly reads some markup in any text, and users' names must stay as they are. */
export const plain = (/** @type {string} */ text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/**
 * @param {Panel} panel
 * @param {Map<string, Stroke>} strokes
 * @param {boolean} isLog Whether y is.
 */
export function tracesOf({lines, axis}, strokes, isLog) {
  const traces = new Map();
  const isCrowded = lines.length > MANY_LINES;
  const hovertemplate = `%{text}<br>${axis ? '%{x:,}: ' : ''}%{y:.5~g}<extra></extra>`;
  const floor = isLog ? lines.reduce((least, {y}) => y.reduce((a, b) => (b > 0 && b < a ? b : a), least), Infinity) / 2 : -Infinity;

  function add(kind, {color, dash}, text, xs, ys) {
    // Bands that share a trace would not show where they overlap.
    const key = kind === 'band' && !isCrowded ? traces.size : kind + color + dash;
    const styles = {
      band: {mode: 'none', line: AS_GIVEN, fill: 'toself', fillcolor: color, opacity: isCrowded ? 0.08 : 0.18, hoverinfo: 'skip'},
      seed: {mode: 'lines', line: {...AS_GIVEN, color, dash, width: 1}, opacity: 0.55, hovertemplate},
      mean: {mode: 'lines', line: {...AS_GIVEN, color, dash, width: isCrowded ? 1 : 2}, opacity: isCrowded ? 0.7 : 1, hovertemplate},
      point: {mode: 'markers', marker: {color, size: 8}, hovertemplate},
      trouble: {mode: 'markers', marker: {color, size: 10, symbol: 'x'}, hovertemplate},
    };
    if (!traces.has(key)) traces.set(key, {type: 'scatter', meta: kind, showlegend: false, x: [], y: [], text: [], ...styles[kind]});
    const trace = traces.get(key);
    // The point past the end is a gap, which parts this line from the next.
    for (let at = 0; at <= xs.length; at++) {
      trace.x.push(xs[at] ?? null);
      trace.y.push(Number.isFinite(ys[at]) ? ys[at] : null);
      if (text) trace.text.push(text);
    }
  }

  /** @param {Line} line */
  function addBand({x, y, spread}, stroke) {
    const finite = spread ? [...x.keys()].filter((at) => Number.isFinite(y[at] + spread[at])) : [];
    if (!spread || !finite.length) return;
    const known = isCrowded ? finite.filter((_, at) => !(at % CROWDED_BAND_STRIDE) || at === finite.length - 1) : finite;
    const back = [...known].reverse();
    const edges = [...known.map((at) => y[at] + spread[at]), ...back.map((at) => Math.max(y[at] - spread[at], floor))];
    add(x.length > 1 ? 'band' : 'seed', stroke, x.length > 1 ? '' : ' ', [...known, ...back].map((at) => x[at]), edges);
  }

  lines.forEach((line, place) => {
    const stroke = /** @type {Stroke} */ (strokes.get(line.label));
    // Final scores have no step, so they stand side by side.
    const placed = (x) => (axis ? x : x.map(() => place));
    addBand({...line, x: placed(line.x)}, stroke);
    for (const {run, state, x, y} of line.seeds) {
      const text = plain(`${run} (${state})`);
      add(x.length > 1 ? 'seed' : 'point', stroke, text, placed(x), y);
      const last = y.reduce((found, value, at) => (Number.isFinite(value) ? at : found), -1);
      if (isTrouble(state) && last >= 0) add('trouble', stroke, text, [placed(x)[last]], [y[last]]);
    }
    if (line.x.length) add(line.x.length > 1 ? 'mean' : 'point', stroke, plain(line.label), placed(line.x), line.y);
  });
  return [...traces.values()].sort((a, b) => Number(b.meta === 'band') - Number(a.meta === 'band'));
}
