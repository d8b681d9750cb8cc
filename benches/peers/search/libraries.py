"""Times SQLite and hnswlib in this process.

Each line of input is a function's name and arguments, as a JSON array. Each line of output is the
CPU seconds that its work took, and its result.
"""

import json
import sqlite3
import sys
import time

import hnswlib
import numpy

database = sqlite3.connect(":memory:")
graphs = {}


def timed(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def sql(statement, parameter_rows):
    """Its result is the number of rows that came back."""
    return timed(
        lambda: sum(len(database.execute(statement, row).fetchall()) for row in parameter_rows)
    )


def read_vectors(path, dimensions):
    return numpy.fromfile(path, "<f4").reshape(-1, dimensions)


def build_graph(path, dimensions, links, ef):
    vectors = read_vectors(path, dimensions)
    graph = graphs[path] = hnswlib.Index("cosine", dimensions)
    graph.init_index(len(vectors), M=links, ef_construction=ef)
    return timed(lambda: graph.add_items(vectors, num_threads=1))


def search_graph(graph_path, queries_path, count, ef):
    graph = graphs[graph_path]
    graph.set_ef(ef)
    queries = read_vectors(queries_path, graph.dim)
    seconds, (labels, _) = timed(lambda: graph.knn_query(queries, count, num_threads=1))
    return seconds, labels.tolist()


FUNCTIONS = {function.__name__: function for function in (sql, build_graph, search_graph)}

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(FUNCTIONS[name](*arguments)), flush=True)
