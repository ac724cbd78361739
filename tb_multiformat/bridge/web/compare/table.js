// The table of `compare`, a page at a time.

import {count, element, faint, keyed, region} from '../common/dom.js';
import {sorted} from './order.js';
import {swatch} from './strokes.js';
import {isTrouble, toggled} from './view.js';

/** @import {Change, Row, Table, View} from './view.js' */

const PAGE = 50;

/** @param {Row} row */
function troubles({seeds}) {
  const states = seeds.map(([, state]) => state).filter(isTrouble);
  const text = (state) => (seeds.length > 1 ? `${states.filter((each) => each === state).length} ${state}` : state);
  return [...new Set(states)].map((state) => element('span', {className: 'dropped badge'}, text(state)));
}

/** @param {Change} change */
export function table(change) {
  /** @type {View} */
  let view;
  let start = 0;
  let order = '';

  function heading({key, title, role}, isSorted, descending) {
    const onclick = () => change({sort: key, descending: isSorted && !descending});
    const ariaSort = isSorted ? (descending ? 'descending' : 'ascending') : null;
    return keyed(element('th', {scope: 'col', className: role, ariaSort}, element('button', {className: 'link', onclick}, title)), key);
  }

  function rowOf(row, columns) {
    const {texts, seeds, stroke, isHidden, isOpen} = row;
    const [label] = row.values;
    const onchange = () => change({hidden: toggled(view.hidden, label)});
    const shown = element('input', {type: 'checkbox', checked: !isHidden, ariaLabel: `Draw ${label}`, onchange});
    const onclick = () => change({opened: toggled(view.opened, label)});
    const name = seeds.length > 1 ? element('button', {className: 'link opens', title: 'Show its seeds', ariaExpanded: String(isOpen), onclick}, label) : label;
    const states = seeds.map(([run, state]) => element('li', {}, run, ' ', element('span', {className: isTrouble(state) ? 'dropped' : 'faint'}, state)));
    const first = element('th', {scope: 'row'}, element('div', {}, shown, swatch(stroke ?? {}), name, troubles(row)), isOpen && element('ul', {}, states));
    const cells = texts.slice(1).map((text, at) => element('td', {className: columns[at + 1].role}, text));
    return keyed(element('tr', {className: isHidden ? 'faint' : ''}, first, cells), label);
  }

  const body = region(({columns, at, descending, rows}) => {
    const titles = columns.map((column, place) => heading(column, place === at, descending));
    return element('table', {}, element('thead', {}, element('tr', {}, titles)), element('tbody', {}, rows.map((row) => rowOf(row, columns))));
  });
  body.box.className = 'scrolls';
  const range = faint();
  const [back, forward] = ['Previous', 'Next'].map((text) => element('button', {}, text));
  const unhide = element('button', {onclick: () => change({hidden: []})});

  /**
   * @param {Table} data
   * @param {View} current
   * @param {Map<string, object>} strokes
   */
  function show(data, current, strokes) {
    view = current;
    const {at, rows} = sorted(data, view);
    if (order !== `${at} ${view.descending}` || start >= rows.length) start = 0;
    order = `${at} ${view.descending}`;
    const page = rows.slice(start, start + PAGE).map((row) => {
      const [label] = row.values;
      return {...row, stroke: strokes.get(label), isHidden: view.hidden.includes(label), isOpen: view.opened.includes(label)};
    });
    body.show({columns: data.columns, at, descending: view.descending, rows: page});
    range.textContent = `${count(start + 1)}–${count(start + page.length)} of ${count(rows.length)}`;
    range.hidden = back.hidden = forward.hidden = rows.length <= PAGE;
    back.disabled = !start;
    forward.disabled = start + PAGE >= rows.length;
    unhide.hidden = !view.hidden.length;
    unhide.textContent = `Draw the ${count(view.hidden.length)} hidden`;
    const turn = (by) => () => {
      start += by;
      show(data, current, strokes);
    };
    back.onclick = turn(-PAGE);
    forward.onclick = turn(PAGE);
  }
  return {box: element('div', {id: 'table'}, body.box, element('p', {className: 'row'}, range, back, forward, unhide)), show};
}
