// The figure and the table of one view, with their downloads and commands.

import {copyButton, count, element, faint, keyed, region} from '../common/dom.js';
import {figure, MOST_PANELS} from './figure.js';
import {checkbox, dropdown, input} from './inputs.js';
import {legendOf, strokesOf} from './strokes.js';
import {table} from './table.js';

/** @import {Change, Chart, Outline, Panel, Source, Table, View} from './view.js' */
/** @typedef {{view: View, outline: Outline, chart: Chart, table: Table, commands: Record<string, string>}} Answers */

function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], {type}));
  element('a', {href, download: name}).click();
  URL.revokeObjectURL(href);
}

function command([name, text]) {
  const shown = element('pre', {}, text);
  return keyed(element('div', {className: 'command'}, shown, copyButton(text, shown, `Copy ${name}`)), name);
}

/**
 * @param {Source} source
 * @param {Change} change
 * @param {(error: Error) => void} onError
 */
export function results(source, change, onError) {
  /** @type {Answers} */
  let shown;
  let plotted = {chart: {}, state: ''};

  /** @param {Panel} panel */
  const hasSteps = ({metric, axis}) => source.isLive && shown.outline.metrics.find(({name}) => name === metric)?.units.join() === axis;
  const charts = figure((step) => change({at: 'step', step}), hasSteps);
  const rows = table(change);
  const legend = region(legendOf);
  const notes = region((texts) => texts.map((text) => element('p', {className: 'guessed'}, text)));
  const share = region(({total, drawn, isSorted, drawsAll}) => [
    drawn < total && faint(`Drawing ${isSorted ? 'the first' : 'a sample of'} ${count(drawn)} of ${count(total)} rows. Sort or filter to choose them.`),
    (drawn < total || drawsAll) && checkbox('Draw all rows', drawsAll, (value) => change({draws_all: value})),
  ]);
  const commands = region((texts) => texts.length > 0 && [element('h2', {}, 'As commands'), ...texts.map(command)]);
  const values = region(({at, step, choices}) => [
    dropdown('Values', choices, at, (value) => change({at: value})),
    at === 'step' && input('Step', {type: 'number', value: step}, (value) => change({step: Math.round(+value)})),
    source.isLive && faint('Click a chart to pick a step.'),
  ]);
  const download = (text, name, type, make) =>
    element('button', {onclick: () => make().then((content) => save(name, type, content), onError)}, text);
  const asSvg = async () => charts.asSvg(await source.plotly, strokesOf(shown.chart, shown.outline.palette, false), shown.view);
  legend.box.id = 'legend';
  legend.box.className = share.box.className = values.box.className = 'row';

  /** @param {Answers} answers */
  async function show(answers) {
    shown = answers;
    const {view, outline, chart} = answers;
    const isDark = document.documentElement.classList.contains('dark');
    const strokes = strokesOf(chart, outline.palette, isDark);
    const judges = outline.metrics.filter((each) => each.has_best && view.tags.includes(each.name));
    const choices = [
      ['last', 'At the last step'],
      ...(judges.length ? [['best', 'The best of each metric']] : []),
      ...judges.map(({name}) => [`best:${name}`, `At the best ${name}`]),
      ...(source.isLive ? [['step', 'At a step']] : []),
    ];
    const cut = chart.panels.length > MOST_PANELS ? [`The first ${MOST_PANELS} of ${chart.panels.length} panels are drawn.`] : [];
    legend.show({title: strokes.title, entries: strokes.entries, more: strokes.more});
    notes.show([...(outline.notes ?? []), ...chart.notes, ...cut]);
    const total = answers.table.rows.length;
    share.show({total, drawn: total - view.left_out.length, isSorted: Boolean(view.sort), drawsAll: view.draws_all});
    values.show({at: view.at, step: view.step, choices});
    rows.show(answers.table, view, strokes.byLabel);
    commands.show(Object.entries(answers.commands));
    charts.box.hidden = !chart.panels.length;
    const state = JSON.stringify([isDark, charts.box.clientWidth, view.hidden, view.log_x, view.log_y, view.at === 'step' && view.step]);
    if (!charts.box.clientWidth || (plotted.chart === chart && plotted.state === state)) return;
    plotted = {chart, state};
    await charts.show(await source.plotly, chart.panels.slice(0, MOST_PANELS), strokes, view, isDark);
  }

  const box = element(
    'div',
    {id: 'results'},
    element('div', {className: 'heading'}, legend.box, download('Download figure', 'figure.svg', 'image/svg+xml', asSvg)),
    share.box,
    notes.box,
    charts.box,
    element('div', {className: 'heading'}, values.box, download('Download table', 'table.csv', 'text/csv', () => source.csv(shown.view))),
    rows.box,
    commands.box,
  );
  return {box, show};
}
