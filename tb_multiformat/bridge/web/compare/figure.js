// The figure: a grid of panels, drawn by Plotly.

import {element} from '../common/dom.js';
import {plain, tracesOf} from './traces.js';

/** @import {Panel, View} from './view.js' */
/** @typedef {ReturnType<typeof import('./strokes.js').strokesOf>} Strokes */
/** @typedef {{metric: string, facet: string, across: number[], top: number}} Title Its place is in fractions of the figure. */

export const MOST_PANELS = 60;
const NARROWEST = 290;
const MARGIN = {left: 54, right: 14, top: 30, bottom: 44};
const LIGHT = {paper: '#fff', ink: '#212121', rule: '#e6e6e6'};
const DARK = {paper: '#303030', ink: '#eee', rule: '#4a4a4a'};
const FILE_WIDTH = 1000;
const LEGEND_WIDTH = 180;

/** As many as fit, in rows of like length. Each metric's facets start a row, where they fit in one. */
function columnsFor(panels, width) {
  const most = Math.max(1, Math.floor(width / NARROWEST));
  const facets = new Set(panels.map(({facet}) => facet)).size;
  return facets > 1 && facets <= most ? facets : Math.ceil(panels.length / Math.ceil(panels.length / most));
}

/**
 * @param {Panel[]} panels
 * @param {Strokes} strokes
 * @param {View} view
 * @param {{width: number, theme: typeof LIGHT, marksStep: (panel: Panel) => boolean}} options
 */
function plotOf(panels, strokes, view, {width, theme, marksStep}) {
  const columns = columnsFor(panels, width);
  const rows = Math.ceil(panels.length / columns);
  const height = rows * (rows > 1 ? 260 : 340);
  const layout = {
    width,
    height,
    margin: {l: 0, r: 0, t: 0, b: 0, autoexpand: false},
    paper_bgcolor: theme.paper,
    plot_bgcolor: theme.paper,
    font: {family: 'Roboto, Noto, sans-serif', size: 11, color: theme.ink},
    hovermode: 'closest',
    hoverdistance: 200,
    // A zoom outlasts new data, but not other axes.
    uirevision: JSON.stringify([view.tags, view.facet, view.x, view.log_x, view.log_y, panels.length]),
    shapes: /** @type {object[]} */ ([]),
  };
  const hidden = new Set(view.hidden);
  /** @type {Title[]} */
  const titles = [];
  const data = panels.flatMap((panel, at) => {
    const id = at ? at + 1 : '';
    const [column, row] = [at % columns, Math.floor(at / columns)];
    const across = [column / columns + MARGIN.left / width, (column + 1) / columns - MARGIN.right / width];
    const up = [1 - (row + 1) / rows + MARGIN.bottom / height, 1 - row / rows - MARGIN.top / height];
    const shared = {gridcolor: theme.rule, zeroline: false, exponentformat: 'SI', minorloglabels: 'none'};
    const title = {text: plain(panel.axis === 'time' ? 'time (s)' : panel.axis), standoff: 6};
    layout[`xaxis${id}`] = {...shared, domain: across, anchor: `y${id}`, title, visible: Boolean(panel.axis), type: view.log_x && panel.axis ? 'log' : 'linear'};
    layout[`yaxis${id}`] = {...shared, domain: up, anchor: `x${id}`, exponentformat: 'e', minorloglabels: 'complete', type: view.log_y ? 'log' : 'linear'};
    titles.push({metric: panel.metric, facet: panel.facet && ` · ${panel.facet}`, across, top: up[1]});
    if (view.at === 'step' && marksStep(panel)) {
      const line = {color: theme.ink, width: 1, dash: 'dot'};
      layout.shapes.push({type: 'line', xref: `x${id}`, yref: `y${id} domain`, x0: view.step, x1: view.step, y0: 0, y1: 1, line});
    }
    const lines = panel.lines.filter(({row}) => !hidden.has(row));
    const traces = tracesOf({...panel, lines}, strokes.byLabel, view.log_y);
    return (traces.length ? traces : [{x: [], y: []}]).map((trace) => ({...trace, xaxis: `x${id}`, yaxis: `y${id}`}));
  });
  return {data, layout, titles};
}

/**
 * On the page a title is HTML, since Plotly lays the whole page out again for each annotation.
 * @param {Title} title
 */
function asHeading({metric, facet, across: [left, right], top}) {
  const made = element('div', {className: 'panel-title', title: metric + facet}, element('b', {}, metric), facet);
  Object.assign(made.style, {left: `${100 * left}%`, right: `${100 * (1 - right)}%`, bottom: `${100 * top}%`});
  return made;
}

/** @param {Title} title */
function asAnnotation({metric, facet, across, top}) {
  const text = `<b>${plain(metric)}</b>${plain(facet)}`;
  return {text, font: {size: 13}, showarrow: false, xref: 'paper', yref: 'paper', x: across[0], y: top, xanchor: 'left', yanchor: 'bottom'};
}

/**
 * @param {(step: number) => void} onPick Called for a click on a panel that `hasSteps`.
 * @param {(panel: Panel) => boolean} hasSteps Whether x is the step by which the table goes.
 */
export function figure(onPick, hasSteps) {
  const [canvas, headings] = [element('div', {id: 'figure', role: 'img'}), element('div', {})];
  const box = element('div', {id: 'panels'}, canvas, headings);
  /** @type {Panel[]} */
  let drawn = [];
  let isListening = false;

  /**
   * @param {Panel[]} panels
   * @param {Strokes} strokes
   * @param {View} view
   */
  async function show(plotly, panels, strokes, view, isDark) {
    drawn = panels;
    canvas.ariaLabel = `Charts of ${[...new Set(panels.map(({metric}) => metric))].join(', ')}`;
    const {titles, ...plot} = plotOf(panels, strokes, view, {width: box.clientWidth, theme: isDark ? DARK : LIGHT, marksStep: hasSteps});
    const plotted = await plotly.react(canvas, {...plot, config: {displayModeBar: false, showTips: false}});
    headings.replaceChildren(...titles.map(asHeading));
    if (isListening) return;
    isListening = true;
    plotted.on('plotly_click', ({points: [{x, data}]}) => {
      if (hasSteps(drawn[Number(data.xaxis.slice(1) || 1) - 1])) onPick(Math.round(x));
    });
  }

  /**
   * On white, with its legend, as SVG.
   * @param {Strokes} strokes
   * @param {View} view
   */
  async function asSvg(plotly, strokes, view) {
    const {data, layout, titles} = plotOf(drawn, strokes, view, {width: FILE_WIDTH, theme: LIGHT, marksStep: () => false});
    const dashed = [...strokes.byLabel].filter(([label]) => !view.hidden.includes(label));
    const entries = dashed.some(([, {dash}]) => dash !== 'solid') ? dashed.map(([text, stroke]) => ({text, ...stroke})) : strokes.entries;
    const keys = entries.map(({text, ...line}) => ({x: [null], y: [null], mode: 'lines', name: plain(text), line}));
    const legend = {title: {text: entries === strokes.entries ? plain(strokes.title) : ''}, x: 1, y: 1};
    const size = {width: FILE_WIDTH + LEGEND_WIDTH, height: layout.height};
    const margin = {...layout.margin, r: LEGEND_WIDTH, autoexpand: true};
    const whole = {data: [...data, ...keys], layout: {...layout, ...size, margin, legend, showlegend: true, annotations: titles.map(asAnnotation)}};
    return plotly.toImage(whole, {format: 'svg', imageDataOnly: true, ...size});
  }
  return {box, show, asSvg};
}
