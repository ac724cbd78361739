// The side panel: metrics, grouping, axes and filters.

import {count, element, faint, keyed, region} from '../common/dom.js';
import {checkbox, dropdown, input} from './inputs.js';
import {EACH_LINE, toggled} from './view.js';

/** @import {Change, Condition, Outline, View} from './view.js' */

const MOST_LISTED = 100;
const MOST_NUMBERS_LISTED = 12;
const AVERAGES = [['seeds', 'Seeds'], ['color', 'Each colour'], ['none', 'Nothing']];
const SPREADS = [['std', 'Std. deviation'], ['sem', 'Standard error'], ['ci95', '95% interval']];

const group = (title, ...content) => element('fieldset', {}, element('legend', {}, title), ...content);

/** Checkboxes for the names that hold what has been typed. */
function checklist(onChange) {
  const search = element('input', {type: 'search', placeholder: 'Search'});
  let state = {names: [], chosen: []};
  const list = region(({listed, more, chosen}) => [
    ...listed.map((name) => checkbox(name || '(none)', chosen.includes(name), () => onChange(toggled(state.chosen, name)))),
    more > 0 && faint(`and ${count(more)} more`),
  ]);
  list.box.className = 'list';

  function show(title, names, chosen) {
    state = {names, chosen};
    search.ariaLabel = `Search ${title}`;
    search.hidden = names.length <= MOST_NUMBERS_LISTED;
    const typed = search.hidden ? '' : search.value.toLowerCase();
    const fitting = names.filter((name) => name.toLowerCase().includes(typed));
    const listed = fitting.filter((name, at) => at < MOST_LISTED || chosen.includes(name));
    list.show({listed, more: fitting.length - listed.length, chosen});
    search.oninput = () => show(title, names, chosen);
  }
  return {box: element('div', {}, search, list.box), show};
}

/** @param {Change} change */
function filters(change) {
  /** @type {Condition[]} */
  let where = [];
  let key = '';
  let redraw = () => {};
  const set = (operator, values) => {
    const others = where.filter((each) => each[0] !== key || each[1] !== operator);
    change({where: values.length ? [...others, [key, operator, values]] : others});
  };
  const chooser = region(({keys}) =>
    dropdown('Filter by', [['', 'Choose…'], ...keys.map((each) => [each])], key, (chosen) => {
      key = chosen;
      redraw();
    }),
  );
  const values = checklist((chosen) => set('=', chosen));
  const bounds = region(({limits}) =>
    limits.map(([title, operator, value, placeholder]) =>
      input(title, {type: 'number', step: 'any', value, placeholder}, (text) => set(operator, text ? [text] : [])),
    ),
  );
  const chips = region((conditions) =>
    conditions.map(([name, operator, own], at) => {
      const text = `${name} ${operator} ${own.map((each) => each || '(none)').join(', ')}`;
      const onclick = () => change({where: where.filter((_, other) => other !== at)});
      return keyed(element('button', {className: 'chip', ariaLabel: `Remove the filter ${text}`, onclick}, `${text} ✕`), text);
    }),
  );

  /**
   * @param {View} view
   * @param {Outline} outline
   */
  function show(view, outline) {
    where = view.where;
    redraw = () => show(view, outline);
    const known = new Map(outline.hparams).get(key) ?? [];
    const numbers = known.filter(Boolean);
    const isRange = known.length > MOST_NUMBERS_LISTED && numbers.every((each) => Number.isFinite(+each));
    const given = (operator) => where.find((each) => each[0] === key && each[1] === operator)?.[2] ?? [];
    const limits = [['From', '>=', given('>=')[0], numbers[0]], ['To', '<=', given('<=')[0], numbers.at(-1)]];
    chooser.show({keys: outline.hparams.map(([name]) => name)});
    values.show('values', isRange ? [] : known, given('='));
    bounds.show({key, limits: isRange ? limits : []});
    chips.show(where);
  }
  return {box: element('div', {id: 'filters'}, chooser.box, values.box, bounds.box, chips.box), show};
}

/**
 * @param {Change} change
 * @param {boolean} isLive A report has no control for what it would have to compute.
 */
export function controls(change, isLive) {
  const metrics = checklist((tags) => change({tags}));
  const filter = filters(change);
  const lines = region(({color, facet, average, spread, seeds, keys}) => [
    dropdown('Colour', [...keys, [EACH_LINE, 'Each line']], color || EACH_LINE, (value) => change({color: value})),
    dropdown('Facet', [['', 'None'], ...keys], facet, (value) => change({facet: value})),
    isLive && dropdown('Average', AVERAGES, average, (value) => change({average: value, opened: [], hidden: [], sort: ''})),
    isLive && dropdown('Band', SPREADS, spread, (value) => change({spread: value})),
    checkbox('Single seeds', seeds, (value) => change({seeds: value})),
  ]);
  const axes = region(({x, smooth, log_x, log_y, choices}) => [
    dropdown('X axis', [['', 'As logged'], ...choices], x, (value) => change({x: value})),
    element(
      'div',
      {className: 'slider'},
      input('Smoothing', {type: 'range', min: '0', max: '0.99', step: '0.01', value: smooth, disabled: !isLive}, (value) => change({smooth: +value})),
      faint(smooth),
    ),
    element(
      'div',
      {className: 'row'},
      checkbox('Log x', log_x, (value) => change({log_x: value})),
      checkbox('Log y', log_y, (value) => change({log_y: value})),
    ),
  ]);

  /**
   * @param {View} view
   * @param {Outline} outline
   */
  function show(view, outline) {
    const {color, facet, average, spread, seeds, x, smooth, log_x, log_y} = view;
    const names = outline.metrics.map(({name}) => name);
    const choices = [...new Set([...outline.axes, ...(isLive ? names : [])])].map((each) => [each]);
    metrics.show('metrics', [...new Set([...outline.main, ...names])], view.tags);
    lines.show({color, facet, average, spread, seeds, keys: outline.hparams.map(([key]) => [key])});
    axes.show({x, smooth, log_x, log_y, choices});
    filter.show(view, outline);
  }
  const groups = [group('Metrics', metrics.box), group('Lines', lines.box), group('Axes', axes.box), group('Runs', filter.box)];
  return {box: element('aside', {ariaLabel: 'Settings'}, groups), show};
}
