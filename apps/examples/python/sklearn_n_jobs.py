"""Tunes a classifier of handwritten digits with scikit-learn, through the joblib back end."""

import joblib
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import gruppetto


def tune(n_jobs: int) -> str:
    grid = {"C": [1, 10], "gamma": [0.0001, 0.001]}
    search = GridSearchCV(SVC(), grid, cv=3, n_jobs=n_jobs).fit(*load_digits(return_X_y=True))
    return f"best {search.best_params_} of {search.cv_results_['mean_test_score'].tolist()}"


if __name__ == "__main__":
    gruppetto.joblib.register()
    with joblib.parallel_backend("gruppetto", idempotent=True):
        print(tune(n_jobs=-1))
