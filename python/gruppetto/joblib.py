"""The joblib back end `gruppetto`, and through it scikit-learn's `n_jobs`.

    gruppetto.joblib.register()
    with joblib.parallel_backend("gruppetto", idempotent=True):
        search.fit(X, y)
"""


def register() -> None:
    """Adds the back end. It takes the keywords of Executor, or `executor=` one that is open.

    Calls of Parallel with equal keywords share one farm, which ends with the process. `n_jobs` is
    the most tasks that run at once, and -1 is all the farm's workers.
    """
    from joblib import register_parallel_backend

    from ._joblib_backend import GruppettoBackend

    register_parallel_backend("gruppetto", GruppettoBackend)
