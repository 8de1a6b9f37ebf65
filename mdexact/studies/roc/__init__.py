"""The paper's ROC experiment."""
