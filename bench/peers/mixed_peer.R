# Usage: Rscript mixed_peer.R PACKAGE FAMILY FOLDER MODELS FEATURES
# Fits the pooled model by lme4 or glmmTMB. It prints the seconds, and leaves the population's mean in the folder.
arguments <- commandArgs(trailingOnly = TRUE)
family <- if (arguments[2] == "logistic") binomial() else poisson()
path <- function(name) file.path(arguments[3], name)
values <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
models <- as.integer(arguments[4])

slopes <- as.data.frame(matrix(values("x"), ncol = as.integer(arguments[5]), byrow = TRUE)[, -1])
rows <- cbind(slopes, y = values("y"), model = gl(models, nrow(slopes) / models))
terms <- paste(names(slopes), collapse = " + ")
formula <- as.formula(sprintf("y ~ %s + (%s | model)", terms, terms))

# Each has its fastest settings, and finds no standard errors.
fits <- list(
  lme4 = function() {
    control <- lme4::glmerControl(optimizer = "nloptwrap", calc.derivs = FALSE)
    lme4::fixef(lme4::glmer(formula, rows, family, control, nAGQ = 0))
  },
  glmmTMB = function() {
    control <- glmmTMB::glmmTMBControl(parallel = parallel::detectCores())
    glmmTMB::fixef(glmmTMB::glmmTMB(formula, rows, family, control = control, se = FALSE))$cond
  }
)
invisible(loadNamespace(arguments[1]))
seconds <- system.time(mean <- fits[[arguments[1]]]())[["elapsed"]]
writeBin(unname(mean), path("mean"))
cat(seconds, "\n")
