"""Spot checks of a survey."""

from fastapi import APIRouter

api, pages = APIRouter(), APIRouter()
