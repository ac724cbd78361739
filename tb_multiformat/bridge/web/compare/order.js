// The order of the table's rows, and which of very many are drawn.

/** @import {Table, View} from './view.js' */

const MOST_DRAWN = 100;
const INFINITIES = new Map([['Infinity', Infinity], ['-Infinity', -Infinity]]);

/**
 * As `compare` sorts: rows without a value come last either way.
 * @param {Table} table
 * @param {View} view
 */
export function sorted({columns, rows}, {sort, descending}) {
  const at = Math.max(0, columns.findIndex(({key}) => key === sort));
  const keyOf = ({values}) => INFINITIES.get(values[at]) ?? values[at];
  const isMissing = (row) => keyOf(row) === null || keyOf(row) === 'NaN';
  const order = (a, b) => Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b));
  const known = rows.filter((row) => !isMissing(row)).sort((a, b) => (descending ? order(b, a) : order(a, b)));
  return {at, rows: [...known, ...rows.filter(isMissing)]};
}

/**
 * The labels of the rows not to draw. A sorted table has its first rows drawn, and any other a
 * sample from all over, since neighbours by name are alike.
 * @param {Table} table
 * @param {View} view
 * @returns {string[]}
 */
export function leftOut(table, view) {
  if (view.draws_all || table.rows.length <= MOST_DRAWN) return [];
  const labels = sorted(table, view).rows.map(({values}) => values[0]);
  // Multiples of the golden ratio spread evenly, and fall in step with no period of a grid.
  const rank = (at) => (view.sort ? at : (at * 0.6180339887) % 1);
  const rest = [...labels.keys()].sort((a, b) => rank(a) - rank(b)).slice(MOST_DRAWN);
  return rest.map((at) => labels[at]).filter((label) => !view.opened.includes(label));
}
