"""Lasso, ridge and elastic net regression with glmnet's objective, for all folds at once.

The solver is ours because glum and skglm took ten times as long as glmnet for one path on claims data, and
scikit-learn's logistic regression cannot leave columns unpenalised. The tests compare it with glmnet.
"""
