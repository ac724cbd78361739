"""What each sign weighs. Change a weight only with the scoreboard's figures before and after."""

AXIS = {
    "named in the settings": 100,
    "as in its siblings": 12,
    "whole numbers under a step's name": 10.5,
    "under a counter's name": 4,
    "one value so far": 2.4,
    "in even strides": 2,
    "out of a total": 2,
    "the rows' own order": 1.2,
    "first": 1,
    "on every row": 1,
    "whole numbers that keep rising": 0.4,
    "with no name, as pandas' index": -1.1,
    "restarts": -1,
    "restarts under a step's name": -3,
    "goes up and down": -5.5,
    "shared by a few rows": -5,
    "lags behind the epochs": -30,
    "shared by several rows": -30,
}
"""For the ways to put rows on steps. The highest sum wins."""

TRIALS = {
    "a tuner's export": 50,
    "settings that are drawn anew for each row": 50,
    "an id for each row": 12,
    "settings that tell the rows apart": 5,
    "a name for each row": 5,
    "a model for each row": 9,
}
"""For reading each row as a run. The heaviest competes with the best axis."""

CLOSE = 1.25
"""A runner-up within this of the winner is named in a notice."""

LOG = 4
"""A file is a training log if its signs add up to this."""

VERDICT = {
    "the settings or its format say so": 100,
    "its siblings are logs": 8,
    # Its name.
    "it is named as logs are": 4,
    "its name is a metric's": 2,
    "its name has a log's word": 2,
    "its name has a split's word": 1,
    "it has no step, and is named as a report": -6,
    # What counts its rows.
    "it has a step": 4,
    "it has a row for each trial": 4,
    "its lines are counted by a step or an epoch": 3,
    "it has a counter's word over rising numbers": 2,
    "it has numbers that count from the start": 1,
    # Its values.
    "it has a column of a training metric": 4,
    "it prints a training metric": 2,
    "it has what may be a score": 2,
    "its columns are all scores or splits": 2,
    "its values level off as learning does": 2,
    "its values follow a trend": 1,
    "it holds a few curves and nothing else": 1,
    "it prints measurements that change": 1,
    "it prints them many times": 1,
    "it prints what may be a score": 1,
    "it prints values that level off": 1,
    # Values that have no names.
    "its name can only be a training metric's": 3,
    "its name stands for its columns": 1,
    "it names no columns": -1,
    # What other files have.
    "it is a notebook's cell in which nothing changes by steps": -1,
    "it has descriptions, but no step and no metric": -2,
    "it has a column of labels or predictions, and no step": -2,
    "it has no step, and its scores follow no trend": -2,
    "nothing counts its lines, and few of them are alike, as in a document": -2,
    "it has times of day, but no step and no metric": -2,
    "its rows have neither a metric nor a usual setting": -6,
    "it is named as settings are": -4,
    "it has days, but no step and no metric": -3,
    "it has an id column and no step, as a data set does": -4,
    "it has no step and a row for each item, as a report does": -6,
    "it has labels beside predictions": -5,
    "its precision falls as its recall rises, as over thresholds": -8,
    "it is one record of very many keys, as a vocabulary is": -8,
    "it has many rows a step, each with an id, as predictions do": -20,
    "its rows are named like its columns, as in a confusion matrix": -20,
    "it has many columns and names none, as a matrix does": -20,
    "it has no step and only one row": -3,
    "its values look like settings, and none like a measurement": -20,
    "it holds model weights": -20,
    "it is a data set of recorded episodes": -20,
}
"""For and against a file's being a training log. The heaviest against is given as the reason."""
